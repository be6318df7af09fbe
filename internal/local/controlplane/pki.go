package controlplane

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"go.etcd.io/etcd/pkg/v3/ioutil"
	"k8s.io/apiserver/pkg/authentication/user"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Files in the pki folder. The first three last; the others are made at each start.
const (
	caCertFile            = "ca.crt"
	caKeyFile             = "ca.key"
	serviceAccountKeyFile = "service-account.key"
	servingCertFile       = "apiserver.crt"
	servingKeyFile        = "apiserver.key"
	etcdCAFile            = "etcd-ca.crt"
	etcdClientCertFile    = "etcd-client.crt"
	etcdClientKeyFile     = "etcd-client.key"
)

const certLifetime = 10 * 365 * 24 * time.Hour

var loopback = net.IPv4(127, 0, 0, 1)

// pki is the control plane's keys and certificates.
type pki struct {
	dir       string
	ca, admin *keyPair
	// etcd has an authority of its own, so that no certificate that the cluster
	// signs for a user or a node opens it.
	etcdCA, etcdServer *keyPair
}

type keyPair struct {
	tls.Certificate
	certPEM, keyPEM []byte
}

func (k *pki) path(name string) string { return filepath.Join(k.dir, name) }

func openPKI(dir string) (*pki, error) {
	k := &pki{dir: dir}
	_, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = createLastingKeys(dir)
	}
	if err != nil {
		return nil, err
	}
	if k.ca, err = loadKeyPair(k.path(caCertFile), k.path(caKeyFile)); err != nil {
		return nil, fmt.Errorf("read the authority in %s (remove that folder to get a new one): %w", dir, err)
	}
	if k.admin, err = issue(k.ca, clientTemplate("sluice-admin", user.SystemPrivilegedGroup)); err != nil {
		return nil, err
	}
	return k, errors.Join(k.issueServing(), k.issueEtcd())
}

// createLastingKeys fills a folder beside dir and renames it, so that a crash
// leaves all of the keys or none.
func createLastingKeys(dir string) error {
	ca, err := issue(nil, authorityTemplate("sluice-local"))
	if err != nil {
		return err
	}
	tokenKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	draft := dir + ".tmp"
	if err := os.MkdirAll(draft, 0o700); err != nil {
		return err
	}
	for name, content := range map[string][]byte{caCertFile: ca.certPEM, caKeyFile: ca.keyPEM, serviceAccountKeyFile: tokenKey} {
		if err := ioutil.WriteAndSyncFile(filepath.Join(draft, name), content, 0o600); err != nil {
			return err
		}
	}
	return os.Rename(draft, dir)
}

func (k *pki) issueServing() error {
	serving, err := issue(k.ca, serverTemplate("kube-apiserver"))
	if err != nil {
		return err
	}
	return serving.write(k.path(servingCertFile), k.path(servingKeyFile))
}

func (k *pki) issueEtcd() (err error) {
	if k.etcdCA, err = issue(nil, authorityTemplate("sluice-local-etcd")); err != nil {
		return err
	}
	if k.etcdServer, err = issue(k.etcdCA, serverTemplate("etcd")); err != nil {
		return err
	}
	client, err := issue(k.etcdCA, clientTemplate("kube-apiserver"))
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(k.path(etcdCAFile), k.etcdCA.certPEM, 0o600),
		client.write(k.path(etcdClientCertFile), k.path(etcdClientKeyFile)),
	)
}

func authorityTemplate(name string) x509.Certificate {
	return x509.Certificate{Subject: pkix.Name{CommonName: name}, IsCA: true, KeyUsage: x509.KeyUsageCertSign}
}

func serverTemplate(name string) x509.Certificate {
	return x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IPAddresses: []net.IP{loopback},
		DNSNames:    []string{"localhost"},
	}
}

func clientTemplate(name string, groups ...string) x509.Certificate {
	return x509.Certificate{
		Subject:     pkix.Name{CommonName: name, Organization: groups},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
}

// issue makes a key and its certificate, which signs itself if ca is nil.
func issue(ca *keyPair, template x509.Certificate) (*keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	// An hour's grace lets the clock be set back a little.
	template.NotBefore = time.Now().Add(-time.Hour)
	template.NotAfter = template.NotBefore.Add(certLifetime)
	template.KeyUsage |= x509.KeyUsageDigitalSignature
	template.BasicConstraintsValid = true
	parent, signer := &template, any(key)
	if ca != nil {
		parent, signer = ca.Leaf, ca.PrivateKey
	}
	der, err := x509.CreateCertificate(rand.Reader, &template, parent, key.Public(), signer)
	if err != nil {
		return nil, err
	}
	certPEM, err := certutil.EncodeCertificates(&x509.Certificate{Raw: der})
	if err != nil {
		return nil, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return nil, err
	}
	return parseKeyPair(certPEM, keyPEM)
}

func loadKeyPair(certFile, keyFile string) (*keyPair, error) {
	certPEM, err := os.ReadFile(certFile)
	if err != nil {
		return nil, err
	}
	keyPEM, err := os.ReadFile(keyFile)
	if err != nil {
		return nil, err
	}
	return parseKeyPair(certPEM, keyPEM)
}

func parseKeyPair(certPEM, keyPEM []byte) (*keyPair, error) {
	cert, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return nil, err
	}
	return &keyPair{Certificate: cert, certPEM: certPEM, keyPEM: keyPEM}, nil
}

func (p *keyPair) write(certFile, keyFile string) error {
	return errors.Join(os.WriteFile(certFile, p.certPEM, 0o600), os.WriteFile(keyFile, p.keyPEM, 0o600))
}
