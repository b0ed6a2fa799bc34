package knownhosts

import (
	"slices"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/ssh/sshkey"
)

// keyTypes returns the host key types in ssh's order of preference.
func keyTypes() []string {
	return []string{ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSA}
}

// plainAlgorithms returns the algorithms that make a server show a key of one
// of the types. As in ssh, RSA never signs with SHA-1.
func plainAlgorithms(types ...string) []string {
	var algorithms []string
	for _, keyType := range types {
		if keyType == ssh.KeyAlgoRSA {
			algorithms = append(algorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		} else {
			algorithms = append(algorithms, keyType)
		}
	}
	return algorithms
}

// certAlgorithms returns those that make it show a certificate for such a key.
func certAlgorithms(types ...string) []string {
	algorithms := plainAlgorithms(types...)
	for i := range algorithms {
		algorithms[i] += "-cert-v01@openssh.com"
	}
	return algorithms
}

// allAlgorithms returns both kinds, the plain ones first.
func allAlgorithms(types ...string) []string {
	return slices.Concat(plainAlgorithms(types...), certAlgorithms(types...))
}

// describe names a key for a message.
func describe(key ssh.PublicKey) string {
	key = sshkey.Bare(key)
	return key.Type() + " " + ssh.FingerprintSHA256(key)
}

// certifies reports whether key is a certificate in which authority vouches
// for host, now.
func certifies(authority, key ssh.PublicKey, host string) bool {
	cert, ok := key.(*ssh.Certificate)
	if !ok || cert.CertType != ssh.HostCert ||
		len(cert.CriticalOptions) > 0 || !sshkey.Same(cert.SignatureKey, authority) {
		return false
	}
	signedWithSHA1 := cert.Signature.Format == ssh.KeyAlgoRSA || cert.Signature.Format == "ssh-dss"
	return !signedWithSHA1 && new(ssh.CertChecker).CheckCert(host, cert) == nil
}
