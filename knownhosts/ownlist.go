package knownhosts

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/localfile"
	"github.com/hostlink-sdk/hostlink/internal/ssh/sshkey"
)

const (
	versionComment = "# hostlink known_hosts, version "
	version        = 1

	lockLimit = 30 * time.Second
	lockRetry = 5 * time.Millisecond
)

// Accepted returns all the keys in the own list.
func (v Verifier) Accepted() ([]Record, error) {
	text, err := v.readOwn()
	var records []Record
	for l := range lines(text) {
		if record, ok := l.record(v.OwnFile, OwnList); ok {
			records = append(records, record)
		}
	}
	return records, err
}

// Accept adds a key, which a person has checked, to the own list. It refuses a
// key that is changed or revoked, and does not add one that is already known.
func (v Verifier) Accept(ctx context.Context, host string, port uint16, key ssh.PublicKey) error {
	s, err := newServer(host, port)
	if err != nil {
		return err
	}
	key = sshkey.Bare(key)
	return v.editOwn(ctx, func(text string) (string, error) {
		// Another process may have recorded a key while the person was reading.
		known, err := v.load(ctx, s)
		if err != nil {
			return "", err
		}
		verdict := known.judge(key)
		if err := verdict.refusal(s, key); err != nil || verdict.vouchedBy != nil {
			return text, err
		}
		if !strings.Contains(text, versionComment) {
			text = fmt.Sprintf("%s%d\n%s", versionComment, version, text)
		}
		return strings.TrimSuffix(text, "\n") + "\n" + s.name + " " + string(ssh.MarshalAuthorizedKey(key)), nil
	})
}

// Forget removes a server's keys from the own list and returns them: none, if
// it had none. Revocations, authorities and the user's files stay as they are.
func (v Verifier) Forget(ctx context.Context, host string, port uint16) ([]Record, error) {
	s, err := newServer(host, port)
	if err != nil {
		return nil, err
	}
	var forgotten []Record
	err = v.editOwn(ctx, func(text string) (string, error) {
		kept := strings.SplitAfter(text, "\n")
		for l := range lines(text) {
			if l.marker != HostKey || s.namedBy(l.hosts) != namesServer {
				continue
			}
			if record, ok := l.record(v.OwnFile, OwnList); ok {
				forgotten = append(forgotten, record)
				kept[l.number-1] = ""
			}
		}
		return strings.Join(kept, ""), nil
	})
	if err != nil {
		return nil, err
	}
	return forgotten, nil
}

func (v Verifier) readOwn() (string, error) {
	if v.OwnFile == "" {
		return "", nil
	}
	text, err := readFile(v.OwnFile)
	if _, after, found := strings.Cut(text, versionComment); found {
		line, _, _ := strings.Cut(after, "\n")
		written, notANumber := strconv.Atoi(strings.TrimSpace(line))
		if notANumber != nil {
			return "", ErrFile.Errorf("the version line of %s is damaged", v.OwnFile).
				Next("Restore the file, or remove that line")
		}
		if err := fault.CheckVersion(v.OwnFile, written, version); err != nil {
			return "", err
		}
	}
	return text, err
}

// editOwn replaces the own list whole, so readers need no lock. Writers take
// turns, or one would undo another's change.
func (v Verifier) editOwn(ctx context.Context, edit func(text string) (string, error)) error {
	if v.OwnFile == "" {
		return ErrBadArguments.Errorf("there is no list of accepted keys to change").Next("Set Verifier.OwnFile")
	}
	failed := func(err error) error {
		return ErrFile.Errorf("cannot change %s: %w", v.OwnFile, err).
			Next("Check that its folder is writable and has room, and that no stopped process holds its lock")
	}
	path := v.OwnFile
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if v.isUserFile(path) {
		return ErrBadArguments.Errorf("%s is the user's own known_hosts, which is never written", path).
			Next("Keep hostlink's list in another file")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return failed(err)
	}
	ctx, cancel := context.WithTimeout(ctx, lockLimit)
	defer cancel()
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return failed(err)
	}
	defer lock.Close()

	old, err := v.readOwn()
	if err != nil {
		return err
	}
	text, err := edit(old)
	if err != nil || text == old {
		return err
	}
	if err := localfile.Replace(path, []byte(text)); err != nil {
		return failed(err)
	}
	return nil
}

func (v Verifier) isUserFile(path string) bool {
	own, _ := os.Stat(path) // SameFile is false for a file that does not exist
	for _, userPath := range v.UserFiles {
		user, _ := os.Stat(userPath)
		if os.SameFile(own, user) || filepath.Clean(userPath) == filepath.Clean(path) {
			return true
		}
	}
	return false
}
