package filesys

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"syscall"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// The causes that a backend reports, beside those of io/fs.
var (
	ErrFolder         = errors.New("it is a folder")
	ErrNotFolder      = errors.New("a file stands where a folder is needed")
	ErrNotEmpty       = errors.New("the folder is not empty")
	ErrOthersOwn      = errors.New("it had an owner or a group that only root can give")
	ErrNothingDeleted = errors.New("this deletion did not start")
	ErrSpecial        = errors.New("it is a device, a pipe or a socket, not a regular file")
	ErrNoSpace        = errors.New("the disk is full or the quota is used up")
	ErrChanged        = errors.New("it changed in the meantime")
	ErrPlanted        = errors.New("root does not follow another user's symbolic link into a folder that is not theirs")
	ErrKilled         = errors.New("the server's process was killed")
	ErrOutside        = errors.New("it leads outside the folder that the copy is confined to")
	ErrProtected      = errors.New("it is protected from this copy")
	ErrTooMany        = errors.New("it holds more than 200,000 entries")
	ErrVastTree       = errors.New("it holds more than a million entries at all depths, or 96 MiB of their paths")
	ErrBusy           = errors.New("it cannot be opened, as when it is a running program, and a rename could lose its ACL")
)

// A StagedError is a failure after the old content was touched, which has left
// the file Staged for the user to set things right with.
type StagedError struct {
	Staged string
	Holds  Holding
	Mode   fs.FileMode // that the file should have, with OldRights
	File   string      // the one that was touched, if the caller may not know it
	Cause  error
}

// A Holding is what the file of a [StagedError] holds.
type Holding int

// The holdings.
const (
	NewContent Holding = iota
	Addition           // all that was to be appended
	OldRights          // the mode and access list; a whole copy has the file's name
	OldFile            // the file that programs have open; a whole copy with its rights has its name
)

func (e *StagedError) Error() string { return e.Cause.Error() }
func (e *StagedError) Unwrap() error { return e.Cause }

// A leftStaged is the cause of a failure whose wording names a staged file, and so
// must reach the user.
type leftStaged struct{ error }

func (a leftStaged) Unwrap() error { return a.error }

// MostSerious returns what to report of several worded failures: all that name a
// staged file, or else the first.
func MostSerious(failures []error) error {
	var worst error
	for _, err := range failures {
		if _, staged := errors.AsType[leftStaged](err); !staged {
			continue
		}
		if worst != nil {
			both := errors.New(fault.From(worst).Message() + " Also, " + fault.From(err).Message())
			err = fault.CodeOf(worst).Errorf("%w", leftStaged{both})
		}
		worst = err
	}
	return cmp.Or(worst, cmp.Or(failures...))
}

// Explain words a backend's failure to verb the file name. A failure that has a
// code already, and nil, pass as they are.
func Explain(verb, name string, err error) error {
	if err == nil {
		return nil
	}
	if staged, ok := errors.AsType[*StagedError](err); ok {
		code, _, cause := classify(staged.Cause)
		if code == fault.LinkLost { // whose own advice would be a second one
			cause = errors.New("the link was lost")
		}
		cause = leftStaged{cause}
		switch name = cmp.Or(staged.File, name); staged.Holds {
		case OldRights:
			return code.Errorf("%s is whole, old or new, but may have lost rights of its group and its access list: %w",
				name, cause).
				Next("If %s is there, it has kept those: give the file mode %04o and any such list, "+
					"and delete that one", staged.Staged, staged.Mode.Perm())
		case OldFile:
			return code.Errorf("%s is whole, old or new, but a program or container that has it open "+
				"may be left with another file: %w", name, cause).
				Next("If %s is there, it is that file, with any extended attributes: delete it, and restart them",
					staged.Staged)
		case Addition:
			return code.Errorf("%s may now end with a part of what was to be added: %w", name, cause).
				Next("Compare its end with %s, which holds all of that, before adding it again", staged.Staged)
		}
		return code.Errorf("%s had to be written in place, and may now be incomplete: %w", name, cause).
			Next("If %s is there, it holds all of the new content; copy that over it", staged.Staged)
	}
	if _, coded := errors.AsType[*fault.Error](err); coded {
		return err
	}
	code, next, cause := classify(err)
	return code.Errorf("cannot %s %s: %w", verb, name, cause).Next("%s", next)
}

// ExplainWrite is [Explain] for a write, and says what became of the file.
func ExplainWrite(name string, err error) error {
	if unchecked, ok := errors.AsType[*CheckError](err); ok {
		return unchecked.explain(name)
	}
	explained := Explain("write", name, err)
	if _, staged := errors.AsType[*StagedError](err); staged {
		return explained
	}
	_, worded := errors.AsType[*fault.Error](err)
	switch {
	case errors.Is(explained, fault.NoSpace) && !worded:
		return fault.NoSpace.Errorf("cannot write %s: %w; the old file, if any, is whole", name, ErrNoSpace).
			Next("Free some space and try again")
	case errors.Is(explained, fault.LinkLost):
		return fault.LinkLost.Errorf("the link was lost while writing %s; "+
			"the file is whole, with its old content unless all of the new had arrived", name).
			Next("Read it to see which, and write it again if need be")
	}
	return explained
}

func classify(err error) (code fault.Code, next string, cause error) {
	if coded, ok := errors.AsType[*fault.Error](err); ok {
		return fault.Code(coded.Code()), "", err
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err // its path may be that of a temporary file
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = cmp.Or[error](errnoCauses[errno], errno)
	}
	for _, kind := range []struct {
		cause error
		code  fault.Code
		next  string
	}{
		{fs.ErrNotExist, fault.NotFound, "Check the path by listing its folder"},
		{fs.ErrPermission, fault.PermissionDenied, "Check its owner and mode; on the server, set sudo to work as root"},
		{syscall.EROFS, fault.PermissionDenied, "Choose a place that is mounted for writing"},
		{ErrNoSpace, fault.NoSpace, "Free some space and try again"},
		{ErrFolder, fault.BadArguments, "Give the path of a file"},
		{ErrNotFolder, fault.BadArguments, "Check each part of the path"},
		{ErrNotEmpty, fault.BadArguments, "Delete it recursively to delete all that it holds"},
		{ErrOthersOwn, fault.PermissionDenied, "Make it anew with sudo"},
		{ErrSpecial, fault.BadArguments, "Use a command for it"},
		{ErrChanged, fault.FileChanged, "Read it again, then repeat the edit"},
		{ErrPlanted, fault.PermissionDenied, "Look where the link leads and, if that is meant, give that path"},
		{ErrKilled, fault.Failed, "Look at what it had done before trying again"},
		{ErrOutside, fault.OutsideScratch, "Use a path that stays inside it"},
		{ErrProtected, fault.OutsideScratch, "Give another name"},
		{ErrTooMany, fault.TooLarge, "Search it with a command such as find"},
		{ErrVastTree, fault.TooLarge, "Take it in parts, or use a command"},
		{ErrBusy, fault.Failed, "Write under another name, with the mode that it needs, and move that onto it"},
		{context.Canceled, fault.Cancelled, "Try again"},
		{context.DeadlineExceeded, fault.Cancelled, "Allow more time"},
	} {
		if errors.Is(err, kind.cause) {
			return kind.code, kind.next, err
		}
	}
	return fault.Failed, "Mend that and try again", err
}
