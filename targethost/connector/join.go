package connector

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/localfile"
	"github.com/hostlink-sdk/hostlink/internal/service/names"
	"github.com/hostlink-sdk/hostlink/internal/service/relay"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

// gateKeyFile lies beside the folder of targets.
const gateKeyFile = "gate_key"

// Enrolled reports whether the connector has an identity that the broker takes.
func (c Connector) Enrolled(ctx context.Context) (bool, error) {
	id, err := readIdentity(c.IdentityFile)
	if err != nil || id.Seed == nil {
		return false, err
	}
	_, err = c.send(ctx, relay.Message{Verb: relay.Hello})
	if errors.Is(err, observe.ErrConnectorRefused) {
		return false, nil
	}
	return err == nil, err
}

// GateKey returns the public half of the SSH key in a connector's folder, as a line
// for authorized_keys. It makes the key if there is none.
func GateKey(dir string) (string, error) {
	path := filepath.Join(dir, gateKeyFile)
	text, err := localfile.ReadText(path, 64<<10)
	if errors.Is(err, fs.ErrNotExist) {
		text, err = newGateKey(path)
	}
	var key ssh.Signer
	if err == nil {
		key, err = ssh.ParsePrivateKey(text)
	}
	if err != nil {
		return "", fault.BadKey.Errorf("%s cannot be used: %w", path, err).Next("Move it away, or name another folder")
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key.PublicKey()))), nil
}

func newGateKey(path string) ([]byte, error) {
	_, private, _ := ed25519.GenerateKey(nil) // the system's randomness never fails
	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		return nil, err
	}
	text := pem.EncodeToMemory(block)
	return text, localfile.Replace(path, text)
}

// A NewTarget is a server that the key of [GateKey] opens.
type NewTarget struct {
	Name    string
	Address string // account@host[:port]
	HostKey string // the fingerprint, as read on the server itself
}

// Check refuses a bad name or address. The host key may still be unknown.
func (t NewTarget) Check() error {
	address, err := targethost.ParseAddress(t.Address)
	if err == nil && address.User == "" {
		err = fault.BadAddress.Errorf("the address names no account").Next("Write it as hostlink-gate@HOST")
	}
	if err != nil {
		return err
	}
	return names.Check("target", t.Name)
}

// Save writes the target's settings into targets/ of a connector's folder, for
// [LoadTargets]. It replaces those of the same name.
func (t NewTarget) Save(dir string) error {
	if err := t.Check(); err != nil {
		return err
	}
	hostKey, err := knownhosts.ParseFingerprint(t.HostKey)
	if err != nil {
		return fault.BadArguments.Errorf("that is no host key's fingerprint").Next("Give it as the server printed it")
	}
	settings := intake.Settings{Host: t.Address, IdentityFile: "../" + gateKeyFile, Fingerprint: hostKey}
	text, _ := json.MarshalIndent(settings, "", "  ") // strings alone; JSON is YAML too
	dir = filepath.Join(dir, "targets")
	if err = os.MkdirAll(dir, 0o700); err == nil {
		err = localfile.Replace(filepath.Join(dir, t.Name+".yaml"), append(text, '\n'))
	}
	if err != nil {
		return fault.Failed.Errorf("the target cannot be saved: %w", err).
			Next("Make the connector's folder writable")
	}
	return nil
}

// Probe is the doctor's check of one target that is being enrolled. It is content
// if the gate answers, although the owner's steps may still be to come.
func (c Connector) Probe(ctx context.Context, name string) error {
	answer, _, err := c.visit(ctx, name)
	if err == nil && answer.State == string(fault.HostKeyChanged) { // the first sight of a new key only disables the old
		_, _, err = c.visit(ctx, name)
	}
	return err
}
