package undo

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/internal/patch"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

// The obstacles that a [Step] can meet, beside the failures of a file operation.
var (
	ErrNotRecorded = errors.New("the receipt has no diff for it")
	ErrMasked      = errors.New("the receipt masks a secret that this would take")
	ErrUncertain   = errors.New("the call did not finish, and may have changed it")
	ErrTied        = errors.New("another change to that file cannot be undone")
)

// ErrChanged is the obstacle of a file that is not as the change left it.
const ErrChanged = hostfs.ErrChanged

var errChanged error = ErrChanged.Errorf("it has changed since, or is undone already")

var errMayBeRotated error = ErrChanged.Errorf("it was written after the run, and a secret in it may be a new one")

const actionRestore, actionDelete, actionMove = "restore", "delete", "move back"

// A Step takes back one change.
type Step struct {
	Host string // its id in the finished run
	Path string
	Sudo bool
	// Change is as the receipt has it. It is zero if the receipt has only the call.
	Change receipt.Change
	// Obstacle is why the step is left out, or has failed. It is nil for one that can be taken.
	Obstacle error
	Done     bool
	// OwnerLost says that a deleted file is back as the account's own, which may not give it away.
	OwnerLost bool

	call int64 // the Seq of the call that made the change
}

// stepsOf returns the steps for a call, oldest change first.
func stepsOf(call receipt.Call) (steps []Step) {
	for _, change := range call.Changes {
		step := Step{Host: call.Host, Path: change.Path, Sudo: call.Sudo, Change: change, call: call.Seq}
		if change.Name != "" {
			step.Path = filesys.Join(change.Path, change.Name)
		}
		switch names := step.Path + change.From; {
		case strings.Contains(names, "[masked:"):
			step.Obstacle = ErrMasked
		case strings.ContainsRune(names, utf8.RuneError): // it stands for bytes that the log could not hold
			step.Obstacle = ErrNotRecorded
		case change.Reversible || change.Action == receipt.Moved:
		case strings.Contains(change.Diff, "[masked:"):
			step.Obstacle = ErrMasked
		default:
			step.Obstacle = ErrNotRecorded
		}
		steps = append(steps, step)
	}
	if gap := gapIn(call); gap != nil {
		steps = append(steps, Step{Host: call.Host, Path: call.Path, Sudo: call.Sudo, Obstacle: gap})
	}
	return steps
}

// withoutUndone returns steps, oldest first, less those that a call of host_undo has taken back.
func withoutUndone(steps []Step, undo receipt.Call) []Step {
	for _, change := range undo.Changes {
		name := path.Clean(cmp.Or(change.From, path.Join(change.Path, change.Name)))
		for i, step := range slices.Backward(steps) {
			if step.Host == undo.Host && path.Clean(step.Path) == name {
				steps = slices.DeleteFunc(slices.Delete(steps, i, i+1), func(other Step) bool {
					rest, inside := within(path.Clean(other.Path), name) // what a deleted folder held
					return other.call == step.call && inside && rest != ""
				})
				break
			}
		}
	}
	return steps
}

// gapIn says why a call may have changed more than it lists, or returns nil.
func gapIn(call receipt.Call) error {
	writers := []string{"host_write", "host_edit", "host_move", "host_delete", "host_undo", restoreTool}
	writes := slices.Contains(writers, call.Tool)
	uploads := call.Tool == "host_put"
	switch {
	case (writes || uploads) && slices.Contains([]string{receipt.Unfinished, "link_lost", "cancelled"}, call.Error):
		return ErrUncertain
	case call.Tool == "host_delete" && call.Detail == "recursive" && call.Error == string(hostfs.ErrPermissionDenied):
		return ErrUncertain // all else in the folder may be gone
	case call.MoreChanges, len(call.Changes) == 0 && (writes && call.Error == "" || uploads && call.BytesIn > 0):
		return ErrNotRecorded
	}
	return nil
}

func (s *Step) action() string {
	switch s.Change.Action {
	case receipt.Created:
		return actionDelete
	case receipt.Moved:
		return actionMove
	}
	return actionRestore
}

// A file is what is at a path.
type file struct {
	exists  bool
	mode    fs.FileMode
	written int64 // in Unix seconds, by the server's clock
	content string
	unread  error // why content is not its whole content
}

// look fails only if it is unknown whether there is a file.
func look(ctx context.Context, files hostfs.Files, name string) (file, error) {
	info, err := files.Stat(ctx, name)
	if errors.Is(err, hostfs.ErrNotFound) {
		return file{}, nil
	} else if err != nil {
		return file{}, err
	}
	found := file{exists: true, mode: info.Mode(), written: info.ModTime().Unix(), unread: errChanged}
	if info.Mode().IsRegular() && info.Size() <= filesys.MaxFormer {
		content, err := files.ReadRange(ctx, name, 0, filesys.MaxFormer+1)
		if err != nil && !errors.Is(err, hostfs.ErrPermissionDenied) {
			return file{}, err
		}
		found.content, found.unread = string(content), err
	}
	return found, nil
}

// earlier returns what the file was before a change that is no move.
func (s *Step) earlier(now file) (file, error) {
	change := s.Change
	switch {
	case now.exists == (change.Action == receipt.Deleted):
		return file{}, errChanged
	case now.unread != nil:
		return file{}, now.unread
	case !hasSize(now.content, change.NewSize), change.NewMode != "" && now.mode != modeOf(change.NewMode):
		return file{}, errChanged
	}
	content, err := patch.Reverse(change.ExactDiff(), now.content)
	if err != nil || !hasSize(content, change.OldSize) {
		return file{}, errChanged
	}
	mode := cmp.Or(modeOf(change.OldMode), now.mode)
	return file{exists: change.Action != receipt.Created, mode: mode, content: content}, nil
}

// discardsMasked reports whether the step takes away a line whose value the receipt hides.
func (s *Step) discardsMasked() bool {
	for line := range strings.Lines(s.Change.Diff) {
		if line[0] == '+' && strings.Contains(line, "[masked:") {
			return true
		}
	}
	return false
}

// modeOf gives zero for a mode that is not on record.
func modeOf(octal string) fs.FileMode {
	bits, _ := strconv.ParseUint(octal, 8, 12)
	return filesys.FromUnix(uint32(bits))
}

func hasSize(content string, size *int64) bool {
	return size == nil && content == "" || size != nil && int64(len(content)) == *size
}

// take looks at the files again, since the plan may be minutes old, and takes the step.
func (s *Step) take(ctx context.Context, files hostfs.Files) error {
	if s.Change.Action == receipt.Moved {
		return files.Move(filesys.Expecting(ctx, hostfs.NoFile), s.Path, strings.TrimRight(s.Change.From, "/"))
	}
	now, err := look(ctx, files, s.Path)
	if err != nil {
		return err
	}
	old, err := s.earlier(now)
	if err != nil {
		return err
	}
	options := hostfs.WriteOptions{Mode: modeOf(s.Change.OldMode), Owner: s.Change.OldOwner, IfSum: hostfs.NoFile}
	if now.exists {
		options.IfSum = hostfs.Sum([]byte(now.content))
	}
	if !old.exists {
		return files.Delete(filesys.Expecting(ctx, options.IfSum), s.Path)
	}
	_, err = files.Write(ctx, s.Path, strings.NewReader(old.content), options)
	if errors.Is(err, hostfs.ErrPermissionDenied) && options.Owner != "" {
		// Better that than no file. Its new group gets what everybody had.
		others := options.Mode & 0o007
		options.Owner, options.Mode = "", options.Mode&0o700|others<<3|others
		_, err = files.Write(ctx, s.Path, strings.NewReader(old.content), options)
		s.OwnerLost = err == nil
	}
	return err
}
