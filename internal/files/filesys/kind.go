package filesys

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
)

// A Kind decides how a write replaces a file. [Text] keeps its inode, for the containers and
// services that hold it, unless it gets another mode or more than [MaxEdit] bytes. All else is
// renamed over, so that what runs or maps the old file is not disturbed. Whatever its kind, a
// file is written in place if a rename would lose its owner, hard links or access list.
type Kind int

// The kinds.
const (
	Data    Kind = iota // binary, or unreadable
	Text                // such as a config file or a log
	Program             // also a library or a script
)

// KindLength is how much of a file's start [KindOf] needs.
const KindLength = 512

// KindOf returns the kind of the file that begins with start.
func KindOf(name string, mode fs.FileMode, start []byte) Kind {
	switch {
	case mode&0o111 != 0, bytes.HasPrefix(start, []byte("#!")), bytes.HasPrefix(start, []byte("\x7fELF")),
		slices.Contains([]string{".sh", ".bash", ".ksh", ".zsh"}, path.Ext(name)):
		return Program
	case bytes.IndexByte(start, 0) >= 0:
		return Data
	}
	return Text
}
