package filesys

import "context"

// MaxFormer is the most that a backend brings back of a file that it replaces.
const MaxFormer = 256 << 10

// A Former is what was at a path before a write, a move or a delete, as far as the backend
// could learn without another round trip. The zero value says that it learnt nothing.
type Former struct {
	Absent bool
	Size   *int64 // of a regular file
	// Content is that file's, whole, if HasContent.
	Content    string
	HasContent bool
	// Files are paths from a folder to what it held, and MoreFiles says that it held more.
	Files     []string
	MoreFiles bool
}

type formerKey struct{}

// WithFormer asks the backend that serves ctx to fill in former. It is for a change to one path.
func WithFormer(ctx context.Context, former *Former) context.Context {
	return context.WithValue(ctx, formerKey{}, former)
}

// FormerOf returns what a backend is to fill in, or nil.
func FormerOf(ctx context.Context) *Former {
	former, _ := ctx.Value(formerKey{}).(*Former)
	return former
}
