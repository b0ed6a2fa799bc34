package handshake

import (
	"io"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/sshkey"
)

// Weak returns those of the listed algorithms that the library has and holds to be weak.
func Weak(listed ssh.Algorithms) ssh.Algorithms {
	weak := ssh.InsecureAlgorithms()
	return ssh.Algorithms{
		KeyExchanges:   common(listed.KeyExchanges, weak.KeyExchanges),
		Ciphers:        common(listed.Ciphers, weak.Ciphers),
		MACs:           common(listed.MACs, weak.MACs),
		HostKeys:       common(listed.HostKeys, weak.HostKeys),
		PublicKeyAuths: common(listed.PublicKeyAuths, weak.PublicKeyAuths),
	}
}

func common(a, b []string) (both []string) {
	for _, name := range a {
		if slices.Contains(b, name) && !slices.Contains(both, name) {
			both = append(both, name)
		}
	}
	return both
}

// transportAlgorithms offers every sound algorithm, and the weak ones after them.
func transportAlgorithms(weak ssh.Algorithms) ssh.Config {
	sound := ssh.SupportedAlgorithms()
	return ssh.Config{
		KeyExchanges: slices.Concat(sound.KeyExchanges, weak.KeyExchanges),
		Ciphers:      slices.Concat(sound.Ciphers, weak.Ciphers),
		MACs:         slices.Concat(sound.MACs, weak.MACs),
	}
}

// hostKeyAlgorithms adds RSA with SHA-1, if that is allowed and an RSA key is wanted.
func hostKeyAlgorithms(wanted []string, weak ssh.Algorithms) []string {
	all := slices.Clone(wanted)
	for _, name := range weak.HostKeys {
		if slices.Contains(wanted, strings.Replace(name, ssh.KeyAlgoRSA, ssh.KeyAlgoRSASHA256, 1)) {
			all = append(all, name)
		}
	}
	return all
}

// weakInUse lists the weak algorithms that a connection settled on.
func weakInUse(conn ssh.Conn, signature string) []string {
	used := conn.(ssh.AlgorithmsConnMetadata).Algorithms()
	weak := ssh.InsecureAlgorithms()
	return common(
		[]string{
			used.KeyExchange, used.HostKey, signature,
			used.Read.Cipher, used.Write.Cipher, used.Read.MAC, used.Write.MAC,
		},
		slices.Concat(weak.KeyExchanges, weak.HostKeys, weak.Ciphers, weak.MACs, weak.PublicKeyAuths))
}

// An rsaSigner signs with SHA-1 only where that is allowed. The library would
// fall back to it for any server.
type rsaSigner struct {
	ssh.AlgorithmSigner
	algorithms []string
	used       *string
}

func (s rsaSigner) Algorithms() []string { return s.algorithms }

func (s rsaSigner) SignWithAlgorithm(rand io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	*s.used = algorithm
	return s.AlgorithmSigner.SignWithAlgorithm(rand, data, algorithm)
}

func (o *offers) restrict(signer ssh.Signer) ssh.Signer {
	choosing, ok := signer.(ssh.AlgorithmSigner)
	if !ok || sshkey.Bare(signer.PublicKey()).Type() != ssh.KeyAlgoRSA {
		return signer
	}
	o.withheldSHA1 = len(o.weak.PublicKeyAuths) == 0
	algorithms := append([]string{ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSASHA512}, o.weak.PublicKeyAuths...)
	return rsaSigner{choosing, algorithms, &o.signature}
}

// listAlgorithms leaves out the names in an offer that only announce an extension, and cannot be turned on.
func listAlgorithms(offer []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(offer), func(name string) bool {
		return strings.HasPrefix(name, "ext-info-") || strings.HasPrefix(name, "kex-strict-")
	}), ", ")
}

// noCommonAlgorithm names both sides' offers, and the line that would mend it.
func (a *attempt) noCommonAlgorithm(mismatch *ssh.AlgorithmNegotiationError) error {
	weak := ssh.InsecureAlgorithms()
	option, usable := "KexAlgorithms", weak.KeyExchanges
	switch {
	case strings.Contains(mismatch.What, "cipher"):
		option, usable = "Ciphers", weak.Ciphers
	case strings.Contains(mismatch.What, "MAC"):
		option, usable = "MACs", weak.MACs
	case strings.Contains(mismatch.What, "host key"):
		option, usable = "HostKeyAlgorithms", weak.HostKeys
	}
	theirs := a.Credentials.masker(a.User).String(listAlgorithms(mismatch.RequestedAlgorithms))
	err := fault.NoCommonAlgorithm.Errorf(
		"%s and hostlink share no %s algorithm: it offers %.600s, and hostlink offers %s%w",
		a.Address, mismatch.What, theirs, listAlgorithms(mismatch.SupportedAlgorithms), silent{mismatch})
	if names := common(mismatch.RequestedAlgorithms, usable); names != nil {
		return err.Next("Turn on one of hostlink's on the server, or accept a weak one with the line %q "+
			"for this host in ~/.ssh/config", option+" +"+names[0])
	}
	return err.Next("Turn on one of hostlink's on the server")
}
