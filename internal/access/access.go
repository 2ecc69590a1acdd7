// Package access makes the credentials of a server on loopback, and kubeconfig files for it.
package access

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"
)

// Credentials are a self-signed certificate for 127.0.0.1, and the token that clients must show.
type Credentials struct {
	CertPEM, KeyPEM []byte
	Token           string
}

// New makes fresh credentials, whose certificate is valid for the names and aliases too.
// The key is ECDSA, because an RSA key takes a noticeable time to make.
func New(names []string, aliases []net.IP) (Credentials, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Credentials{}, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "muster"},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(1, 0, 0),
		IPAddresses:           append([]net.IP{net.IPv4(127, 0, 0, 1)}, aliases...),
		DNSNames:              append([]string{"localhost"}, names...),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		BasicConstraintsValid: true,
		IsCA:                  true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return Credentials{}, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	return Credentials{
		CertPEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}),
		KeyPEM:  keyPEM,
		Token:   rand.Text(),
	}, err
}

// Config returns a client configuration, without a rate limit, for the server at address.
func (c Credentials) Config(address net.Addr) *rest.Config {
	return &rest.Config{
		Host:            "https://" + address.String(),
		BearerToken:     c.Token,
		TLSClientConfig: rest.TLSClientConfig{CAData: c.CertPEM},
		QPS:             -1,
	}
}

// WriteKubeconfig saves a configuration from Credentials.Config, readable only by its owner.
func WriteKubeconfig(config *rest.Config, path string) error {
	const name = "muster"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{
			name: {Server: config.Host, CertificateAuthorityData: config.CAData},
		},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}
