package grant

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/localfile"
)

const installLimit = time.Minute

// An Installation is what it takes to put a gate on a Linux server with OpenSSH
// and systemd. Every field is required.
type Installation struct {
	Setup
	Route       Route
	Fingerprint string // of the project's signing key
	Program     string // the gate's program, which is copied to the path that Command starts with
	SSHDConfig  string // sshd's main file, which gets the account's block at its end
}

// Install makes the gate the forced command of an account of its own, bootstraps
// it, reloads sshd, and returns the fingerprint of the server's host key. It takes
// root, and may be repeated. sshd's file changes only once sshd has confirmed that
// the block would take effect.
func (g Gate) Install(ctx context.Context, i Installation) (hostKey string, err error) {
	ctx, cancel := context.WithTimeout(ctx, installLimit)
	defer cancel()
	line, block, err := i.Lines()
	if err != nil {
		return "", err
	}
	addition, hostKey, err := i.rehearse(ctx, block)
	if err != nil {
		return "", err
	}
	for _, step := range []func() error{
		func() error { return makeFolder(filepath.Dir(g.TrustFile), 0o755) },
		func() error { return g.Bootstrap(i.Route, i.Fingerprint) },
		func() error { return g.addAccount(ctx, i.Account) },
		func() error { // a block that goes by group fits only an account that exists
			_, _, err := i.rehearse(ctx, block)
			return err
		},
		func() error { return copyProgram(i.Program, i.Command[0]) },
		func() error { return localfile.ReplacePublic(i.KeysFile, []byte(line)) },
		func() error { return appendTo(i.SSHDConfig, addition) },
		func() error { return reloadSSHD(ctx) },
	} {
		if err := step(); err != nil {
			return "", errInstall(err)
		}
	}
	return hostKey, nil
}

// rehearse asks sshd what its file would mean with the block. It returns the text
// that the file lacks, and changes nothing.
func (i Installation) rehearse(ctx context.Context, block string) (addition, hostKey string, _ error) {
	config, err := os.ReadFile(i.SSHDConfig)
	if err != nil {
		return "", "", errInstall(err)
	}
	if !bytes.Contains(config, []byte(block)) {
		addition = "\n" + block
	}
	dir, err := os.MkdirTemp("", "hostlink-gate")
	if err != nil {
		return "", "", errInstall(err)
	}
	defer os.RemoveAll(dir)
	draft := filepath.Join(dir, "sshd_config")
	if err := os.WriteFile(draft, append(config, addition...), 0o600); err != nil {
		return "", "", errInstall(err)
	}
	report, err := administer(ctx, "sshd", "-T", "-f", draft, "-C", "user="+i.Account+",host=connector,addr=192.0.2.1")
	if err != nil {
		return "", "", errInstall(err)
	}
	effective := strings.Split(report, "\n")
	for _, setting := range strings.Split(strings.TrimSpace(block), "\n")[1:] {
		setting = strings.TrimSpace(setting)
		if !slices.ContainsFunc(effective, func(line string) bool { return strings.EqualFold(line, setting) }) {
			return "", "", ErrRefused.Errorf("an earlier Match block of sshd fits %s, and would override %s", i.Account,
				strings.Fields(setting)[0]).Next("Keep the account out of that block")
		}
	}
	hostKey, err = hostKeyIn(effective)
	return addition, hostKey, err
}

// hostKeyIn returns the fingerprint of sshd's Ed25519 key, or else of its first.
func hostKeyIn(settings []string) (fingerprint string, _ error) {
	for _, setting := range settings {
		name, path, _ := strings.Cut(setting, " ")
		if !strings.EqualFold(name, "hostkey") {
			continue
		}
		public, _ := os.ReadFile(path + ".pub") // sshd lists its default keys whether or not they exist
		key, _, _, _, err := ssh.ParseAuthorizedKey(public)
		if err == nil && (fingerprint == "" || key.Type() == ssh.KeyAlgoED25519) {
			fingerprint = ssh.FingerprintSHA256(key)
		}
	}
	if fingerprint == "" {
		return "", ErrControl.Errorf("none of sshd's host keys has a .pub file").Next("Make one with ssh-keygen -y")
	}
	return fingerprint, nil
}

// addAccount also gives the account the folder of used grants.
func (g Gate) addAccount(ctx context.Context, name string) error {
	if _, err := administer(ctx, "id", name); err != nil { // id also knows a directory's accounts
		if _, err := administer(ctx, "useradd", "--system", "--home-dir", "/", "--shell", "/bin/sh",
			"--password", "*", name); err != nil {
			return err
		}
	}
	account, err := user.Lookup(name)
	if err != nil || account.HomeDir != "/" || account.Uid == "0" {
		return ErrRefused.Errorf("the account %s has another use, which the gate would end", name).
			Next("Name an account that does not exist yet")
	}
	uid, err := strconv.Atoi(account.Uid)
	if err != nil {
		return err
	}
	if err := makeFolder(g.UsedDir, 0o700); err != nil {
		return err
	}
	return os.Chown(g.UsedDir, uid, -1)
}

// makeFolder gives a new folder its mode whatever the umask, and leaves one that exists.
func makeFolder(path string, mode os.FileMode) error {
	err := os.Mkdir(path, mode)
	if err == nil {
		return os.Chmod(path, mode)
	}
	if errors.Is(err, os.ErrExist) {
		return nil
	}
	return err
}

func copyProgram(from, to string) error {
	program, err := os.Open(from)
	if err != nil {
		return err
	}
	defer program.Close()
	root, err := os.OpenRoot(filepath.Dir(to))
	if err != nil {
		return err
	}
	defer root.Close()
	return localfile.ReplaceIn(root, filepath.Base(to), 0o755, program)
}

// appendTo keeps the file itself, with its owner and label. Half a block would stop sshd, so it is taken back.
func appendTo(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err == nil {
		if _, err = file.WriteString(text); err != nil {
			err = errors.Join(err, file.Truncate(size))
		}
	}
	return errors.Join(err, file.Close())
}

// reloadSSHD knows Debian's name for the unit, and Red Hat's. One that its socket has not started needs no reload.
func reloadSSHD(ctx context.Context) (err error) {
	for _, unit := range []string{"ssh.service", "sshd.service"} {
		if _, err = administer(ctx, "systemctl", "try-reload-or-restart", unit); err == nil {
			break
		}
	}
	return err
}

// administer runs one of root's programs, and returns all that it printed.
func administer(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %.500s", program, err, bytes.TrimSpace(output))
	}
	return string(output), nil
}

func errInstall(cause error) error {
	if _, coded := errors.AsType[*fault.Error](cause); coded {
		return cause
	}
	return ErrControl.Errorf("the gate is not installed: %w", cause).Next("Mend that, and install again as root")
}
