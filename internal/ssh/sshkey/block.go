package sshkey

import (
	"bytes"
	"encoding/pem"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/localfile"
)

const openSSH = "OPENSSH PRIVATE KEY"

// tidy undoes what editors and pasting do to a key: a byte order mark, other
// line ends, indentation and blank lines.
func tidy(text string) string {
	decoded, err := localfile.DecodeText([]byte(text))
	if err != nil {
		return ""
	}
	var out bytes.Buffer
	for line := range bytes.FieldsFuncSeq(decoded, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = bytes.TrimSpace(line); len(line) > 0 {
			out.Write(line)
			out.WriteByte('\n')
		}
	}
	return out.String()
}

// findBlock returns the private key in text. OpenSSL may put parameters or
// certificates before it.
func findBlock(text string) (*pem.Block, error) {
	text = tidy(text)
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		switch keyType := typeOf(block.Bytes); {
		case block.Type == "DSA PRIVATE KEY", keyType == "ssh-dss":
			return nil, fault.BadKey.Errorf("this is a DSA key, which is too weak to use").
				Next("Make a new key with ssh-keygen -t ed25519")
		case block.Type == openSSH && !slices.Contains(signable, keyType):
			return nil, fault.BadKey.Errorf("%w", NeedsAgentError{keyType}).
				Next("Load it with ssh-add, and name no key file")
		case strings.HasSuffix(block.Type, "PRIVATE KEY"):
			return block, nil
		}
	}
	return nil, explain(text)
}

// A NeedsAgentError is the cause for a sound key that only an ssh-agent can sign with.
type NeedsAgentError struct{ Type string }

func (e NeedsAgentError) Error() string {
	if strings.HasPrefix(e.Type, "sk-") {
		return "this key lives on a hardware security key"
	}
	return "this key is of the type " + e.Type + ", which hostlink can use only through the ssh-agent"
}

// signable has the types of key that need no agent, and "" for a file that is damaged.
var signable = []string{
	"", ssh.KeyAlgoED25519, ssh.KeyAlgoRSA, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
}

var typeName = regexp.MustCompile(`^[a-z][a-z0-9.@-]{0,63}$`)

// typeOf returns the type of an OpenSSH private key, which stands in clear even in a locked file.
func typeOf(body []byte) string {
	var file struct {
		Cipher, KDF, KDFOptions string
		Keys                    uint32
		Public                  []byte
		Rest                    []byte `ssh:"rest"`
	}
	if ssh.Unmarshal(bytes.TrimPrefix(body, []byte("openssh-key-v1\x00")), &file) != nil {
		return ""
	}
	return typeIn(file.Public)
}

// typeIn returns the type that a public key starts with, or "".
func typeIn(blob []byte) string {
	var public struct {
		Type string
		Rest []byte `ssh:"rest"`
	}
	if ssh.Unmarshal(blob, &public) != nil || !typeName.MatchString(public.Type) {
		return ""
	}
	return public.Type
}

// explain says what a text with no private key in it is instead.
func explain(text string) error {
	what, next := "this is not a private key", "Give a file such as ~/.ssh/id_ed25519"
	switch {
	case text == "":
		what = "the key is empty"
	case strings.HasPrefix(text, "PuTTY-User-Key-File"):
		what, next = "this is a PuTTY key (.ppk)",
			"Convert it with puttygen FILE -O private-openssh -o NEWFILE, and give the new file"
	case strings.Contains(text, "PRIVATE KEY"):
		what, next = "the private key is cut short, or its lines were joined or changed",
			"Copy the file again, whole, from its BEGIN line to its END line"
	case Public(text) != nil, strings.Contains(text, "PUBLIC KEY"), strings.Contains(text, "BEGIN CERTIFICATE"):
		what, next = "this is a public key or a certificate",
			"Give the private key, which usually has the same name without .pub"
	}
	return fault.BadKey.Errorf("%s", what).Next("%s", next)
}
