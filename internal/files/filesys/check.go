package filesys

import (
	"errors"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// CheckPatience is how long a server waits for a sign of life during a write's check.
const CheckPatience = 15 * time.Second

// A CheckError is the failure of a write whose content was put in place for its check.
type CheckError struct {
	Fate   Fate
	Backup string // the copy of the old file, which is left if it is Stranded; empty for a new file
	Cause  error
}

// A Fate is what has become of such content.
type Fate int

// The fates.
const (
	TakenBack Fate = iota
	Abandoned      // the link was lost, so the server takes it back
	Unsettled      // the link was lost once it had passed
	Stranded       // the server has not taken it back
)

func (e *CheckError) Error() string { return e.Cause.Error() }
func (e *CheckError) Unwrap() error { return e.Cause }

func (e *CheckError) explain(name string) error {
	switch e.Fate {
	case TakenBack:
		return fault.From(e.Cause).About(name + " is as it was")
	case Abandoned:
		return fault.LinkLost.Errorf("the link was lost before %s had passed its check, "+
			"so the server takes the change back within %s", name, CheckPatience).
			Next("Read the file after that, and change it again")
	case Unsettled:
		return fault.LinkLost.
			Errorf("the link was lost just as %s had passed its check; it is whole, old or new", name).
			Next("Read it after %s to see which", CheckPatience)
	}
	code, _, cause := classify(e.Cause)
	if errors.Is(cause, ErrChanged) {
		cause = errors.New("something else changed it during the check")
	}
	failure := code.Errorf("%s has not passed its check, and could not be put back: %w", name, leftStaged{cause})
	if e.Backup == "" {
		return failure.Next("It is a new file; delete it if it is not wanted")
	}
	return failure.Next("If %s is there, it holds the old content; copy that over it, and delete it", e.Backup)
}
