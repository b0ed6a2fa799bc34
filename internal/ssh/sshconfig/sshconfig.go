// Package sshconfig learns what a user's ~/.ssh/config says of a host by asking
// the user's own ssh, the only program that reads that file exactly.
package sshconfig

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// limit bounds ssh, which runs the commands of "Match exec" lines.
const limit = 10 * time.Second

// ErrNoSSH is the cause of the failure to read a config on a computer with no ssh.
var ErrNoSSH = errors.New("there is no ssh program to read it")

// A Reader reads one user's set-up. Both fields are required.
type Reader struct {
	Home      string // the folder that holds .ssh
	LookupEnv func(name string) (string, bool)
}

// A Host is the set-up for one destination, with every path expanded.
type Host struct {
	User, Name       string
	Port             uint16
	KeyAlias         string
	IdentityFiles    []string
	CertificateFiles []string
	IdentitiesOnly   bool
	AgentSocket      string
	KnownHostsFiles  []string
	Jumps            []string       // as ProxyJump lists them: the first is dialled first
	ProxyCommand     string         // with its tokens filled in; one that is only ssh -W is in Jumps instead
	WeakAlgorithms   ssh.Algorithms // those that the config has ssh offer
}

// Lookup returns the set-up for name. An account or port that is not zero
// overrides the file's. With no config file ssh is not run, and the result
// holds its defaults.
func (r Reader) Lookup(ctx context.Context, account, name string, port uint16) (Host, error) {
	path := filepath.Join(r.Home, ".ssh", "config")
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return r.Defaults(account, name, port), nil
	}
	// "Match exec" hands both words to a shell.
	if strings.ContainsAny(account+name, "'\"`$;&<>|(){}*?[] \t\n") {
		return Host{}, fault.BadAddress.Errorf("the address holds a character that a shell would act on").
			Next("Put such a user name in %s, under an alias", path)
	}
	args := []string{"-G", "-T", "-o", "ControlPath=" + fetchedTokens}
	if r.Home != accountHome() {
		// ssh looks in the account's home, whatever $HOME says. Naming the file
		// also skips the system's, so it is named only when it must be.
		args = append(args, "-F", path)
	}
	if account != "" {
		args = append(args, "-l", account)
	}
	if port != 0 {
		args = append(args, "-p", strconv.Itoa(int(port)))
	}
	out, err := r.ssh(ctx, path, append(args, "--", name))
	if err != nil {
		return Host{}, err
	}
	return r.parse(out, name)
}

func (r Reader) ssh(ctx context.Context, path string, args []string) (string, error) {
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(bounded, "ssh", args...)
	cmd.Env = append(os.Environ(), "HOME="+r.Home) // Include does follow $HOME
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // a child of "Match exec" may live on
		return string(out), nil
	case ctx.Err() != nil:
		return "", fault.From(ctx.Err())
	case bounded.Err() != nil:
		return "", fault.Failed.Errorf("ssh took more than %s to read %s", limit, path).
			Next("Check its Match exec lines")
	case errors.Is(err, exec.ErrNotFound):
		return "", fault.Unsupported.Errorf("%s exists, but %w", path, ErrNoSSH).
			Next("Install the OpenSSH client, or do without the file: name the server as user@host, "+
				"and pin its host key").
			Suggest(hostlink.SetFingerprint, "")
	}
	complaint, _, _ := strings.Cut(stderr.String(), "\n")
	return "", fault.Failed.Errorf("ssh cannot use %s: %s", path, cmp.Or(strings.TrimSpace(complaint), err.Error())).
		Next("Mend the file until ssh -G HOST accepts it")
}

// Defaults returns what ssh does for name without a config.
func (r Reader) Defaults(account, name string, port uint16) Host {
	in := func(file string) string { return filepath.Join(r.Home, ".ssh", file) }
	return Host{
		User: account, Name: name, Port: port, AgentSocket: r.agentSocket(""),
		IdentityFiles:   []string{in("id_rsa"), in("id_ecdsa"), in("id_ed25519")},
		KnownHostsFiles: []string{in("known_hosts"), in("known_hosts2"), "/etc/ssh/ssh_known_hosts"},
	}
}

// accountHome returns the home folder that ssh believes in.
func accountHome() string {
	if account, err := user.LookupId(strconv.Itoa(os.Getuid())); err == nil {
		return account.HomeDir
	}
	return ""
}
