// Package undo takes changes to files back. A [Trail] follows the changes that one
// call makes through a backend, and keeps in memory what they destroy.
package undo

import (
	"context"
	"sync"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

const (
	// MaxSize is the most memory that a trail takes. Past it, the trail is dropped.
	MaxSize = 16 << 20
	// maxEdited is the largest file whose edit is kept, so that one does not crowd out all others.
	maxEdited = MaxSize / 4
	// stepSize is about what a step takes beside its texts.
	stepSize = 512
)

// A Reach runs work on the backend that a change went to, with staged names that start with prefix.
type Reach func(ctx context.Context, prefix string, work Work) error

// Work is one operation on a backend.
type Work func(context.Context, *filesys.Operation, filesys.Backend) error

// A Trail is the changes of one call. It is safe for concurrent use while they are
// made, and from then on is for one goroutine at a time.
type Trail struct {
	mu       sync.Mutex
	reach    Reach
	steps    []Step // oldest first
	size     int
	obstacle string
}

// A Step is one change to one path.
type Step struct {
	Action Action
	Name   string
	From   string // of a move
	// Before is what the step destroyed. After is the file that it wrote or moved, which may lack its content.
	Before, After filesys.Former

	dir, base string // where the backend finds it, past the links that a write followed
	sum       string // of After, if that is known
	outline   string // of a folder that was moved
	setMode   bool
	// oldTarget and target are those of a link.
	oldTarget, target string
}

// An Action is the kind of a [Step].
type Action int

// The actions.
const (
	Wrote Action = iota
	Linked
	MadeFolder
	Removed
	Moved
)

func (s Step) path() string { return filesys.Join(s.dir, s.base) }

type trailKey struct{}

// WithTrail has the changes that are made under ctx leave a trail, unless they do already.
func WithTrail(ctx context.Context) (context.Context, *Trail) {
	if trail, ok := ctx.Value(trailKey{}).(*Trail); ok {
		return ctx, trail
	}
	trail := new(Trail)
	return context.WithValue(ctx, trailKey{}, trail), trail
}

// PartWay is the obstacle of a change that failed, and may have done more than its steps say.
const PartWay = "its call failed part-way"

// Steps returns the changes that are left to take back, oldest first.
func (t *Trail) Steps() []Step { return t.steps }

// Size returns the bytes of memory that the trail takes.
func (t *Trail) Size() int { return t.size }

// Obstacle says why the changes cannot be taken back, or is empty.
func (t *Trail) Obstacle() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.obstacle
}

// Drop forgets the steps. The first reason stands.
func (t *Trail) Drop(reason string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.drop(reason)
}

func (t *Trail) drop(reason string) {
	if t.steps, t.size = nil, 0; t.obstacle == "" {
		t.obstacle = reason
	}
}

// add keeps steps, unless an obstacle has made all of them useless.
func (t *Trail) add(steps ...Step) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, step := range steps {
		if t.obstacle != "" {
			return
		}
		t.steps = append(t.steps, step)
		t.size += stepSize + 2*len(step.Name) + len(step.Before.Content) + len(step.After.Content)
		for _, name := range step.Before.Files {
			t.size += len(name) + 16
		}
		for _, archive := range step.Before.Archives {
			t.size += len(archive.Tar)
		}
		if t.size > MaxSize {
			t.drop(tooLarge)
		}
	}
}

// The obstacles.
const (
	tooLarge = "it is too large"
	notKept  = "what it destroyed is too large or could not be copied exactly"
)
