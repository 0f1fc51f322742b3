package pki

import (
	"crypto/x509"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestLeavesRotateUnderOneAuthority(t *testing.T) {
	g := NewWithT(t)
	now := time.Now()
	cert, key, err := Generate(now)
	g.Expect(err).NotTo(HaveOccurred())
	authority, err := Load(cert, key)
	g.Expect(err).NotTo(HaveOccurred())
	authority.now = func() time.Time { return now }
	config := authority.LedgerTLS()

	serials := map[string]bool{}
	for _, wait := range []time.Duration{0, time.Hour, leafLife / 2, 9 * 365 * 24 * time.Hour} {
		now = now.Add(wait)
		pair, err := config.GetCertificate(nil)
		g.Expect(err).NotTo(HaveOccurred())
		leaf, err := x509.ParseCertificate(pair.Certificate[0])
		g.Expect(err).NotTo(HaveOccurred())
		options := x509.VerifyOptions{Roots: authority.roots, DNSName: LedgerName, CurrentTime: now}
		g.Expect(leaf.Verify(options)).To(HaveLen(1))
		options.KeyUsages = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
		g.Expect(leaf.Verify(options)).Error().To(HaveOccurred())
		serials[leaf.SerialNumber.String()] = true
	}
	g.Expect(serials).To(HaveLen(3))
}
