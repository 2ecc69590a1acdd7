package plugins

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"flag"
	"fmt"

	openssh "golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volcano "volcano.sh/apis/pkg/apis/batch/v1alpha1"

	"muster.dev/muster/internal/kinds/podspec"
)

const (
	defaultKeyPath = "/root/.ssh"
	defaultSSHPort = 22
)

// secretName is unique to the job, so a Secret of that name need not be read to be trusted.
func secretName(job *volcano.Job) string {
	return fmt.Sprintf("%s-ssh-%.5x", job.Name, sha256.Sum256([]byte(job.UID)))
}

type sshPlugin struct {
	job                   *volcano.Job
	path                  string
	port                  int
	privateKey, publicKey string
}

func ssh(job *volcano.Job, flags *flag.FlagSet) plugin {
	s := &sshPlugin{job: job}
	flags.StringVar(&s.path, "ssh-key-file-path", defaultKeyPath, "")
	flags.IntVar(&s.port, "ssh-port", defaultSSHPort, "")
	flags.StringVar(&s.privateKey, "ssh-private-key", "", "")
	flags.StringVar(&s.publicKey, "ssh-public-key", "", "")
	return plugin{apply: s.apply, secret: s.secret}
}

func (s *sshPlugin) apply(pod *corev1.Pod, _ *volcano.TaskSpec, _ int) {
	source := &corev1.SecretVolumeSource{SecretName: secretName(s.job), DefaultMode: new(int32(0o600))}
	if s.path != defaultKeyPath {
		// The files belong to root, and the user whose path this is must be able to read them.
		source.DefaultMode = new(int32(0o644))
	}
	for _, file := range []string{"id_rsa", "id_rsa.pub", "authorized_keys", "config"} {
		source.Items = append(source.Items, corev1.KeyToPath{Key: file, Path: ".ssh/" + file})
	}
	volume := podspec.AddVolume(pod, s.job.Name+"-ssh", corev1.VolumeSource{Secret: source})
	podspec.All(pod).Mount(corev1.VolumeMount{Name: volume, MountPath: s.path, SubPath: ".ssh"})
}

func (s *sshPlugin) secret() (*corev1.Secret, error) {
	private, public, err := s.keyPair()
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{
		"id_rsa":          private,
		"id_rsa.pub":      public,
		"authorized_keys": public,
		"config":          sshConfig(s.job, s.port),
	}
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: secretName(s.job)}, Data: files}, nil
}

// keyPair returns the keys in the plugin's arguments, or else new ones.
func (s *sshPlugin) keyPair() (private, public []byte, err error) {
	if s.privateKey != "" {
		return []byte(s.privateKey), []byte(s.publicKey), nil
	}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, nil, err
	}
	publicKey, err := openssh.NewPublicKey(&key.PublicKey)
	if err != nil {
		return nil, nil, err
	}
	block := &pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}
	return pem.EncodeToMemory(block), openssh.MarshalAuthorizedKey(publicKey), nil
}

func sshConfig(job *volcano.Job, port int) []byte {
	if port < 1 || port > 65535 {
		port = defaultSSHPort
	}
	config := []byte("StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n")
	for i := range job.Spec.Tasks {
		t := &job.Spec.Tasks[i]
		for index, address := range addresses(job, t) {
			config = fmt.Appendf(config, "Host %s\n  HostName %s\n  Port %d\n", hostname(job, t, index), address, port)
		}
	}
	return config
}
