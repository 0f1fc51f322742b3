// Package pki is the operator's certificate authority. The controller creates
// it once; the ledger and the controller each mint their own short-lived leaves.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"
)

const (
	// SecretName is the kubernetes.io/tls Secret, in the operator's namespace, that holds the authority.
	SecretName = "agentdrain-ca"
	// LedgerName is the name in the ledger's certificate, whatever address it is reached at.
	LedgerName = "ledger.agentdrain"

	authorityLife = 10 * 365 * 24 * time.Hour
	leafLife      = 48 * time.Hour
	clockSkew     = time.Hour
)

// Generate returns the certificate and key of a new authority, in PEM.
func Generate(now time.Time) (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "agentdrain"},
		NotBefore: now.Add(-clockSkew), NotAfter: now.Add(authorityLife),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true,
		KeyUsage: x509.KeyUsageCertSign,
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), nil
}

// Authority signs leaves.
type Authority struct {
	pair  tls.Certificate
	roots *x509.CertPool
	now   func() time.Time
}

// Load parses what Generate returned.
func Load(certPEM, keyPEM []byte) (*Authority, error) {
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return nil, fmt.Errorf("reading the certificate authority: %w", err)
	}
	roots := x509.NewCertPool()
	roots.AddCert(pair.Leaf)
	return &Authority{pair: pair, roots: roots, now: time.Now}, nil
}

// LoadDir is Load for a mounted Secret.
func LoadDir(dir string) (*Authority, error) {
	cert, certErr := fs.ReadFile(os.DirFS(dir), "tls.crt")
	key, keyErr := fs.ReadFile(os.DirFS(dir), "tls.key")
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, fmt.Errorf("reading the certificate authority in %s: %w", dir, err)
	}
	return Load(cert, key)
}

// LedgerTLS serves as the ledger. A client that shows a certificate is the controller.
func (a *Authority) LedgerTLS() *tls.Config {
	leaf := a.rotating(LedgerName, x509.ExtKeyUsageServerAuth)
	return &tls.Config{
		MinVersion:     tls.VersionTLS13,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return leaf() },
		ClientAuth:     tls.VerifyClientCertIfGiven,
		ClientCAs:      a.roots,
	}
}

// ControllerTLS dials the ledger as the controller.
func (a *Authority) ControllerTLS() *tls.Config {
	leaf := a.rotating("controller.agentdrain", x509.ExtKeyUsageClientAuth)
	config := ClientTLS(a.roots)
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return leaf() }
	return config
}

// ClientTLS dials a ledger that one of roots has signed.
func ClientTLS(roots *x509.CertPool) *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS13, RootCAs: roots, ServerName: LedgerName}
}

// rotating returns a source of leaves that replaces each at half its life.
func (a *Authority) rotating(name string, usage x509.ExtKeyUsage) func() (*tls.Certificate, error) {
	var (
		mu      sync.Mutex
		leaf    *tls.Certificate
		renewAt time.Time
	)
	return func() (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		now := a.now()
		if now.Before(renewAt) {
			return leaf, nil
		}
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil {
			return nil, err
		}
		der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
			Subject: pkix.Name{CommonName: name}, DNSNames: []string{name},
			NotBefore: now.Add(-clockSkew), NotAfter: now.Add(leafLife),
			KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{usage},
		}, a.pair.Leaf, key.Public(), a.pair.PrivateKey)
		if err != nil {
			return nil, err
		}
		leaf, renewAt = &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, now.Add(leafLife/2)
		return leaf, nil
	}
}
