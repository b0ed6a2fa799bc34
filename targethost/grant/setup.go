package grant

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/localfile"
)

// A Setup is what sshd needs to make a gate the only thing that an account can run.
type Setup struct {
	Account   string   // not root
	Command   []string // the gate's absolute path and its arguments
	PublicKey []byte   // the content of the connector's .pub file
	KeysFile  string   // where root will keep the authorized_keys line, out of the account's reach
}

// Lines returns the authorized_keys line and the sshd_config block. Either
// confines the key without the other.
func (s Setup) Lines() (authorizedKey, sshdConfig string, err error) {
	if !regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]*$`).MatchString(s.Account) || s.Account == "root" {
		return "", "", ErrBadArguments.Errorf("%q cannot be the gate's account", s.Account).
			Next("Make an unprivileged account for it")
	}
	// sshd, authorized_keys and the login shell each quote differently, so nothing may need quoting.
	plain := regexp.MustCompile(`^[A-Za-z0-9_./=+-]+$`)
	for _, word := range append([]string{s.KeysFile}, s.Command...) {
		if !plain.MatchString(word) {
			return "", "", ErrBadArguments.Errorf("%q cannot stand in sshd's configuration", word).
				Next("Use paths without spaces or special characters")
		}
	}
	command := strings.Join(s.Command, " ")
	if !strings.HasPrefix(command, "/") || !strings.HasPrefix(s.KeysFile, "/") {
		return "", "", ErrBadArguments.Errorf("a path is not absolute").
			Next("Give the whole paths of the gate and the keys file")
	}
	text, err := localfile.DecodeText(s.PublicKey)
	if err != nil {
		return "", "", err
	}
	key, _, _, rest, err := ssh.ParseAuthorizedKey(text)
	if err != nil || len(bytes.TrimSpace(rest)) > 0 {
		return "", "", ErrBadArguments.Errorf("the connector's key is not one SSH public key").
			Next("Give its .pub file")
	}
	return fmt.Sprintf(`restrict,command="%s" %s`, command, ssh.MarshalAuthorizedKey(key)),
		fmt.Sprintf(sshdBlock, s.Account, command, s.KeysFile), nil
}

const sshdBlock = `Match User %s
    ForceCommand %s
    AuthorizedKeysFile %s
    AuthenticationMethods publickey
    PasswordAuthentication no
    KbdInteractiveAuthentication no
    DisableForwarding yes
    PermitTTY no
    PermitTunnel no
    PermitUserRC no
`
