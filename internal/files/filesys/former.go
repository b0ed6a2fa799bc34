package filesys

import (
	"context"
	"io/fs"
)

const (
	// MaxFormer is the most that a backend brings back of a file that it replaces.
	MaxFormer = 256 << 10
	// MaxArchive is the most that it brings back in one [Archive].
	MaxArchive = 1 << 20
)

// A Former is what was at a path before a change, as far as the backend could learn. For a
// write, that takes no further round trip. The zero value says that it learnt nothing.
type Former struct {
	// Path is where a write went, if the backend has followed links to there.
	Path   string
	Absent bool
	// Made counts the folders above that had to be made.
	Made int

	Mode  fs.FileMode
	Owner string // as UID:GID
	Size  *int64 // of a regular file
	// Content is that file's, whole, if HasContent.
	Content    string
	HasContent bool
	// Target is where a symbolic link led.
	Target string
	// Files are paths from a folder to what its removal took, even if that failed part-way.
	// MoreFiles says that it may have taken more.
	Files     []string
	MoreFiles bool

	// Archives hold what was removed or, for [Batcher.Unpack], the entries of the same names.
	Archives []Archive
	// Moved is the source of a move.
	Moved *Former
	// Left is what a removal that failed has left.
	Left *Former
}

// LostFiles reports whether the removal of a folder may have taken any of its files.
func (f *Former) LostFiles() bool { return len(f.Files) > 0 || f.MoreFiles }

// A Sample counts what is written to it, and keeps that up to [MaxFormer] bytes.
type Sample struct {
	size    int64
	content []byte
}

func (s *Sample) Write(p []byte) (int, error) {
	if s.size += int64(len(p)); s.size <= MaxFormer {
		s.content = append(s.content, p...)
	}
	return len(p), nil
}

// Size returns the count.
func (s *Sample) Size() int64 { return s.size }

// File describes a file that has that content.
func (s *Sample) File() Former {
	if s.size > MaxFormer {
		return Former{Size: new(s.size)}
	}
	return Former{Size: new(s.size), Content: string(s.content), HasContent: true}
}

// An Archive is a tar stream of entries of the folder Dir. Tar is empty if they were too large
// or unreadable, or had what tar leaves out, such as an ACL.
type Archive struct{ Dir, Tar string }

// An Extractor is a [Backend] that makes archives.
type Extractor interface {
	// Extract puts back all that an archive holds, with owners, modes and times. It fails
	// with [ErrChanged] if one of the names is taken.
	Extract(ctx context.Context, archive Archive) error
}

type formerKey struct{}

// WithFormer asks the backend that serves ctx to fill in former. It is for one change.
func WithFormer(ctx context.Context, former *Former) context.Context {
	return context.WithValue(ctx, formerKey{}, former)
}

// FormerOf returns what a backend is to fill in, or nil.
func FormerOf(ctx context.Context) *Former {
	former, _ := ctx.Value(formerKey{}).(*Former)
	return former
}
