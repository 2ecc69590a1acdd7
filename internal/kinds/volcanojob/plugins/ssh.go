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
)

const (
	defaultKeyPath = "/root/.ssh"
	defaultSSHPort = 22
)

// secretName is unique to the job, so a Secret of that name need not be read to be trusted.
func secretName(job *volcano.Job) string {
	return fmt.Sprintf("%s-ssh-%.5x", job.Name, sha256.Sum256([]byte(job.UID)))
}

func ssh(job *volcano.Job, flags *flag.FlagSet) plugin {
	path := flags.String("ssh-key-file-path", defaultKeyPath, "")
	port := flags.Int("ssh-port", defaultSSHPort, "")
	privateKey := flags.String("ssh-private-key", "", "")
	publicKey := flags.String("ssh-public-key", "", "")
	return plugin{
		apply: func(pod *corev1.Pod, _ *volcano.TaskSpec, _ int) {
			source := &corev1.SecretVolumeSource{SecretName: secretName(job), DefaultMode: new(int32(0o600))}
			if *path != defaultKeyPath {
				// The files belong to root, and that path is another user's.
				source.DefaultMode = new(int32(0o644))
			}
			for _, file := range []string{"id_rsa", "id_rsa.pub", "authorized_keys", "config"} {
				source.Items = append(source.Items, corev1.KeyToPath{Key: file, Path: ".ssh/" + file})
			}
			pod.Spec.Volumes = append(
				pod.Spec.Volumes,
				corev1.Volume{Name: job.Name + "-ssh", VolumeSource: corev1.VolumeSource{Secret: source}},
			)
			all(pod).mount(corev1.VolumeMount{Name: job.Name + "-ssh", MountPath: *path, SubPath: ".ssh"})
		},
		secret: func() (secret *corev1.Secret, err error) {
			private := []byte(*privateKey)
			public := []byte(*publicKey)
			if len(private) == 0 {
				private, public, err = newKeyPair()
			}
			return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: secretName(job)}, Data: map[string][]byte{
				"id_rsa": private, "id_rsa.pub": public, "authorized_keys": public, "config": sshConfig(job, *port),
			}}, err
		},
	}
}

func newKeyPair() (private, public []byte, err error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, nil, err
	}
	publicKey, err := openssh.NewPublicKey(&key.PublicKey)
	if err != nil {
		return nil, nil, err
	}
	return pem.EncodeToMemory(
			&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)},
		), openssh.MarshalAuthorizedKey(
			publicKey,
		), nil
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
