package receipt

import (
	"slices"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// A Level says how much a run keeps of each call. The zero value means [KeepChanges].
type Level string

// The levels, each of which keeps all that the one before it does.
const (
	KeepCalls   Level = "calls"   // what was asked, and how it ended
	KeepChanges Level = "changes" // a command's input, and what a file tool changed
	KeepAll     Level = "all"     // the end of a command's output
)

func (l Level) rank() int { return slices.Index([]Level{"", KeepCalls, KeepChanges, KeepAll}, l) }

// Check refuses a level that is none of the above.
func (l Level) Check() error {
	if l.rank() < 0 {
		return fault.BadArguments.Errorf("there is no such level of recording").Next("Give calls, changes or all")
	}
	return nil
}

// Max returns the level that keeps more. The zero value gives way to any other, and
// any other to one that [Level.Check] refuses, so that a misspelling is not lost.
func (l Level) Max(other Level) Level {
	if l.rank() < 0 || other.rank() >= 0 && other.rank() < l.rank() {
		return l
	}
	return other
}

// MarshalText implements [encoding.TextMarshaler].
func (l Level) MarshalText() ([]byte, error) { return []byte(l), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (l *Level) UnmarshalText(text []byte) error {
	*l = Level(text)
	return l.Check()
}
