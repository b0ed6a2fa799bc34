package handoff

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/intake/internal/envelope"
	"github.com/hostlink-sdk/hostlink/intake/internal/sweeper"
	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// The failures of a handoff, for [errors.Is]. [Write] can also fail with those of
// targethost.Probe.
const (
	ErrNotFound      = fault.NotFound      // the folder holds no handoff, or it has been read
	ErrNewerFormat   = fault.NewerFormat   // a later release wrote it
	ErrSignInMissing = fault.SignInMissing // a sign-in is only in an ssh-agent
	ErrStorage       = envelope.ErrStorage // it cannot be written, read or deleted
)

const fileName = "answers.json"

// An Owner is the account that a link runs as.
type Owner struct{ UID, GID int }

// A Folder carries a run's answers, secrets included, to a
// link that runs as another user or in a container of its own.
type Folder struct {
	remove  func() error
	socket  net.Listener // nil unless calls are to wait for a person
	serving sync.WaitGroup
}

// Write resolves each server and has its host key accepted here, on the
// person's side, and then writes the answers for [Read]. The folder dir
// must be new or empty, and is best on a file system in memory.
//
// Only owner can read it. Nil means this user; another takes root's rights.
//
// Call [Folder.Close] when the run ends. Except on Windows, the folder is also
// removed if this process dies first, even by SIGKILL.
func Write(ctx context.Context, dir string, answers intake.Answers, owner *Owner) (*Folder, error) {
	handed, version := []handedHost{}, envelope.V1
	for _, answer := range answers {
		one, err := handOver(ctx, answer)
		if err != nil {
			return nil, err
		}
		handed = append(handed, handedHost{one, answer.Ask})
		if one.Link.Shell != "" || envelope.IsSet(one.Options) || answer.Ask != 0 {
			version = envelope.V2
		}
	}
	data, err := envelope.Encode(version, handed)
	if err != nil {
		return nil, err
	}
	if info, err := os.Lstat(dir); err == nil && info.IsDir() {
		_ = os.Remove(dir) // if it is empty, so that nobody keeps rights to it; else Mkdir says so
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, ErrStorage.Errorf("the handoff's folder cannot be made: %w", err).
			Next("Give a folder that is new or empty, inside one that you can write to")
	}
	remove, err := sweeper.Watch(dir, fileName, socketName)
	if err != nil {
		return nil, envelope.Failed(errors.Join(err, os.Remove(dir)))
	}
	f := &Folder{remove: sync.OnceValue(remove)}
	if slices.ContainsFunc(answers, func(answer intake.Answer) bool { return answer.Ask != 0 }) {
		if f.socket, err = new(net.ListenConfig).Listen(ctx, "unix", filepath.Join(dir, socketName)); err != nil {
			return nil, ErrStorage.Errorf("the handoff's socket cannot be made: %w", errors.Join(err, f.Close())).
				Next("Give a folder with a short path")
		}
	}
	if err := f.writeOwned(dir, data, owner); err != nil {
		return nil, ErrStorage.Errorf("the handoff cannot be written: %w", errors.Join(err, f.Close())).
			Next("Check the free space; to give it to another user, run as root")
	}
	return f, nil
}

// Close removes what the link has not. It may be called more than once.
func (f *Folder) Close() error {
	if f.socket != nil {
		_ = f.socket.Close() // it fails only the second time
	}
	f.serving.Wait()
	return envelope.Failed(f.remove())
}

// writeOwned gives the folder away last, so that its new owner cannot put
// anything in the way of the steps before.
func (f *Folder) writeOwned(dir string, data []byte, owner *Owner) error {
	path := filepath.Join(dir, fileName)
	if err := os.WriteFile(path, data, 0o600); err != nil || owner == nil {
		return err
	}
	if err := os.Lchown(path, owner.UID, owner.GID); err != nil {
		return err
	}
	if f.socket != nil {
		if err := os.Lchown(filepath.Join(dir, socketName), owner.UID, owner.GID); err != nil {
			return err
		}
	}
	return os.Lchown(dir, owner.UID, owner.GID)
}

// Read returns the answers in a folder that [Write] made, and
// deletes them there. It fails if it cannot. Each link reaches only the address,
// and accepts only the host key, that were checked on the person's side.
func Read(dir string) (intake.Answers, error) {
	path := filepath.Join(dir, fileName)
	handed, err := envelope.Load[[]handedHost](path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNotFound.Errorf("%s holds no handoff", dir).
			Next("A handoff can be read once; write a new one for each run")
	}
	if kept := os.Remove(path); err == nil && kept != nil {
		err = ErrStorage.Errorf("the handoff cannot be deleted: %w", kept).Next("Let the link write to that folder")
	}
	if errors.Is(err, ErrNewerFormat) {
		err = fault.From(err).Next("Upgrade the link's side and write the handoff again; " +
			"one that is refused is deleted too")
	}
	if err != nil {
		return nil, err
	}
	var answers intake.Answers
	for _, answer := range handed {
		config, err := answer.Link.unpack()
		if err != nil {
			return nil, fault.From(err).About(path)
		}
		answers = append(answers, intake.Answer{
			ID: answer.ID, Typed: answer.Typed, Link: *config, Notes: answer.Notes, Options: answer.Options,
			Ask: answer.Ask,
		})
	}
	return answers, nil
}
