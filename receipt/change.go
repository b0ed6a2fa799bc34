package receipt

// Content is what a call sent, changed and printed, as far as the run's [Level] keeps it.
type Content struct {
	// Input is the start of a command's input, if that is text.
	Input *Excerpt `json:"input,omitempty"`
	// Changes are what a file tool changed. MoreChanges says that they are not all listed.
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
