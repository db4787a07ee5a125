package codesign

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/x509"
	"encoding/asn1"
	"encoding/hex"
	"math/big"
	"slices"
	"time"
)

// The attributes of a CMS signer that are read.
const (
	oidMessageDigest = "1.2.840.113549.1.9.4"
	oidSigningTime   = "1.2.840.113549.1.9.5"
	oidTimestamp     = "1.2.840.113549.1.9.16.2.14"
	maxCertificates  = 16
	maxKeyBits       = 16384
)

// readSigner reads the CMS SignedData (RFC 5652) over the first code directory.
func (s *Signature) readSigner(cms []byte) {
	signed := parseElement(cms[:min(len(cms), maxSmallBlob)], 0).at(1, 0)
	signer := signed.at(max(0, len(signed.children())-1), 0)
	chain := chainOf(signed.tagged(tagFirst), signer.at(1))
	if len(chain) == 0 {
		s.problem("the signer's certificate cannot be read")
		s.Checks = append(s.Checks, Check{"signer", Unchecked, "the signer's certificate cannot be read"})
		return
	}
	for _, c := range chain {
		s.Authorities = append(s.Authorities, Certificate{cmp.Or(c.Subject.CommonName, c.Subject.String()), hex.EncodeToString(digest(crypto.SHA256, c.Raw)), c.NotBefore, c.NotAfter})
	}
	s.SigningTime = attribute(signer.tagged(tagFirst), oidSigningTime).time()
	token := attribute(signer.tagged(tagSecond), oidTimestamp).at(1, 0, 2, 1, 0) // RFC 3161
	s.Timestamp = parseElement(token.content, 0).at(4).time()
	outcome, detail := verify(signer, chain[0], s.Directories[0].blob)
	s.Checks = append(s.Checks, Check{"signer", outcome, detail})
}

func attribute(attributes element, oid string) element {
	for _, a := range attributes.children() {
		if a.at(0).oid() == oid {
			return a.at(1, 0)
		}
	}
	return element{}
}

func (e element) time() (t time.Time) {
	if _, err := asn1.Unmarshal(e.whole, &t); err != nil {
		return time.Time{}
	}
	return t.UTC()
}

// chainOf returns the certificate with the signer's issuer and serial number, then those named as its issuers.
func chainOf(certificates, signer element) (chain []*x509.Certificate) {
	var pool []*x509.Certificate
	for _, e := range certificates.children() {
		if c, err := x509.ParseCertificate(e.whole); err == nil && len(pool) < maxCertificates {
			pool = append(pool, c)
		}
	}
	serial := new(big.Int).SetBytes(signer.at(1).content)
	i := slices.IndexFunc(pool, func(c *x509.Certificate) bool {
		return bytes.Equal(c.RawIssuer, signer.at(0).whole) && c.SerialNumber.Cmp(serial) == 0
	})
	for i >= 0 {
		last := pool[i]
		chain, pool = append(chain, last), slices.Delete(pool, i, i+1)
		i = slices.IndexFunc(pool, func(c *x509.Certificate) bool { return bytes.Equal(c.RawSubject, last.RawIssuer) })
	}
	return chain
}

func verify(signer element, certificate *x509.Certificate, directory []byte) (Outcome, string) {
	hash := map[string]crypto.Hash{
		"1.3.14.3.2.26": crypto.SHA1, "2.16.840.1.101.3.4.2.1": crypto.SHA256, "2.16.840.1.101.3.4.2.2": crypto.SHA384, "2.16.840.1.101.3.4.2.3": crypto.SHA512,
	}[signer.at(2, 0).oid()]
	if hash == 0 {
		return Unchecked, "the signer's hash algorithm is unknown"
	}
	sum := digest(hash, directory)
	if attributes := signer.tagged(tagFirst); attributes.whole != nil {
		if !bytes.Equal(attribute(attributes, oidMessageDigest).content, sum) {
			return Differs, "the code directory is not the one that was signed"
		}
		sum = digest(hash, append([]byte{tagSet}, attributes.whole[1:]...))
	}
	var valid bool
	switch key := certificate.PublicKey.(type) {
	case *rsa.PublicKey:
		valid = key.N.BitLen() <= maxKeyBits && rsa.VerifyPKCS1v15(key, hash, sum, signer.tagged(tagOctets).content) == nil
	case *ecdsa.PublicKey:
		valid = ecdsa.VerifyASN1(key, sum, signer.tagged(tagOctets).content)
	default:
		return Unchecked, "the signer's kind of key is unknown"
	}
	if !valid {
		return Differs, "the signature was not made with the key of its certificate"
	}
	return Matches, "the key of the first certificate signed the code directory"
}
