package receipt

import "golang.org/x/text/encoding/charmap"

// Content is what a call sent, changed and printed, as far as the run's [Level] keeps it.
type Content struct {
	// Input is the start of a command's input, if that is text.
	Input *Excerpt `json:"input,omitempty"`
	// Changes are what a file tool changed. MoreChanges says that they may not all be listed.
	Changes     []Change `json:"changes,omitempty"`
	MoreChanges bool     `json:"more_changes,omitempty"`
	Output
}

// Output is the end of what a command printed. A stream that was empty is nil.
type Output struct {
	Stdout *Excerpt `json:"stdout,omitempty"`
	Stderr *Excerpt `json:"stderr,omitempty"`
}

// An Excerpt is a text, or one end of it.
type Excerpt struct {
	Text    string `json:"text"`
	LeftOut int64  `json:"left_out,omitempty"` // in bytes
}

// A Change is what became of one file. It has no hash of any content, since that would
// let a reader test a guess at a secret.
type Change struct {
	Action Action `json:"action"`
	// Path is the file's as the call gave it. For what an upload wrote or a folder held,
	// Name is the file's path from there.
	Path string `json:"path"`
	Name string `json:"name,omitempty"`
	From string `json:"from,omitempty"` // where a moved file was
	// OldSize and NewSize are nil where there was no regular file, or its size is not known.
	OldSize *int64 `json:"old_size,omitempty"`
	NewSize *int64 `json:"new_size,omitempty"`
	// Diff holds the hunks of a unified diff, whole. It is empty unless both sides are
	// text of ordinary size, and differ.
	Diff string `json:"diff,omitempty"`
	// Latin1 says that the hunks are not UTF-8, so each character of Diff stands for one byte.
	Latin1 bool `json:"latin1,omitempty"`
	// OldMode, in octal, is set for a file that was deleted or given NewMode. OldOwner, as
	// "uid:gid", is set for the former.
	OldMode  string `json:"old_mode,omitempty"`
	NewMode  string `json:"new_mode,omitempty"`
	OldOwner string `json:"old_owner,omitempty"`
	// OldTarget is where a symbolic link led, before it was deleted or replaced.
	OldTarget string `json:"old_target,omitempty"`
	// Reversible says that this record and the file as it was left give the old file exactly.
	// That was tried when the change was made.
	Reversible bool `json:"reversible,omitempty"`
}

// ExactDiff returns the hunks in the file's own bytes.
func (c Change) ExactDiff() string {
	if !c.Latin1 {
		return c.Diff
	}
	exact, _ := charmap.ISO8859_1.NewEncoder().String(c.Diff) // what no run wrote gives no diff
	return exact
}

// An Action is the kind of a [Change].
type Action string

// The actions.
const (
	Created Action = "created"
	Written Action = "written" // the file was there, or may have been
	Moved   Action = "moved"
	Deleted Action = "deleted"
)
