package undo

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/receipt"
)

// clockSkew is how far a server's clock may be ahead.
const clockSkew = time.Minute

// rehearse gives each of one host's steps the obstacle that it would meet. A file goes all the way
// back or stays: a state in between may never have been meant to last.
func rehearse(steps []Step, ended time.Time, read func(name string, sudo bool) (file, error)) error {
	for again := true; again; {
		again = false
		r := rehearsal{ended: ended, read: read, files: map[string]*entry{}}
		for i := range steps {
			step := &steps[i]
			if step.Obstacle == nil {
				if step.Obstacle = r.take(step); endsAll(step.Obstacle) {
					return step.Obstacle
				}
			}
			if step.Obstacle != nil && r.leaveAlone(step) {
				again = true
				break
			}
		}
	}
	return nil
}

// A rehearsal takes steps in memory.
type rehearsal struct {
	ended time.Time                                  // the finished run
	read  func(name string, sudo bool) (file, error) // from the server
	files map[string]*entry                          // by clean path
	moves []move                                     // so far
}

// An entry follows one file, under whichever name.
type entry struct {
	now, atFirst file
	origin       string // where the server has it; empty if a move has made room here
	isRead       bool
	taken        []*Step
	stays        bool
}

type move struct{ from, to string }

func (r *rehearsal) take(step *Step) error {
	e, err := r.look(step.Path, step.Sudo)
	if err != nil {
		return err
	}
	if step.Change.Action == receipt.Moved {
		origin, err := r.look(step.Change.From, step.Sudo)
		if err != nil || origin.now.exists || !e.now.exists {
			return cmp.Or(err, errChanged)
		}
		r.move(move{from: path.Clean(step.Path), to: path.Clean(step.Change.From)})
		e.taken = append(append(e.taken, origin.taken...), step)
		r.entry(step.Path).taken = []*Step{step} // the gap is for the file that it replaced
		return nil
	}
	old, err := step.earlier(e.now)
	if err != nil {
		if e, old = r.underAnotherName(step, e); e == nil {
			return err
		}
	}
	// A placeholder fits any value, so only the file's time tells of a secret that has been replaced.
	if step.discardsMasked() && e.atFirst.written > r.ended.Add(clockSkew).Unix() {
		return errMayBeRotated
	}
	e.now, e.taken, r.files[path.Clean(step.Path)] = old, append(e.taken, step), e
	return nil
}

// underAnotherName is for a file that the run changed under two names, such as a link's and its
// own. Those start out alike. A wrong guess does no harm, since each step is checked when it is taken.
func (r *rehearsal) underAnotherName(step *Step, e *entry) (_ *entry, old file) {
	for name, other := range r.files {
		alike := other.atFirst == e.atFirst && (e.atFirst.content != "" || path.Base(name) == path.Base(step.Path))
		if !alike || len(other.taken) == 0 {
			continue
		}
		if old, err := step.earlier(other.now); err == nil {
			return other, old
		}
	}
	return nil, file{}
}

// leaveAlone keeps all other steps from the files of one that cannot be taken. It reports whether
// one of them has been taken already.
func (r *rehearsal) leaveAlone(step *Step) (hadTaken bool) {
	// Older steps may still fit a changed file, as they do after an undo that was cut short.
	tie, changed := ErrTied, errors.Is(step.Obstacle, ErrChanged)
	if changed {
		tie = ErrChanged.Errorf("an earlier change to that file no longer fits")
	}
	for _, name := range []string{step.Path, step.Change.From} {
		if name == "" {
			continue
		}
		e := r.entry(name)
		for _, taken := range e.taken {
			taken.Obstacle, hadTaken = tie, true
		}
		e.stays = e.stays || !changed
	}
	return hadTaken
}

func (r *rehearsal) entry(name string) *entry {
	key := path.Clean(name)
	if r.files[key] == nil {
		r.files[key] = &entry{origin: r.beforeMoves(name)}
	}
	return r.files[key]
}

func (r *rehearsal) look(name string, sudo bool) (_ *entry, err error) {
	e := r.entry(name)
	if e.stays {
		return nil, ErrTied
	}
	if e.origin != "" && (!e.isRead || e.now.unread != nil) { // other rights may do better
		if e.now, err = r.read(e.origin, sudo); err != nil {
			return nil, err
		}
		e.atFirst, e.isRead = e.now, true
	}
	return e, nil
}

// beforeMoves returns where the server has what is now at name, or "" if a move has left that empty.
func (r *rehearsal) beforeMoves(name string) string {
	for _, m := range slices.Backward(r.moves) {
		if rest, inside := within(path.Clean(name), m.to); inside {
			name = m.from + rest
		} else if _, inside := within(path.Clean(name), m.from); inside {
			return ""
		}
	}
	return name
}

func (r *rehearsal) move(m move) {
	moved := map[string]*entry{}
	for name, e := range r.files {
		if rest, inside := within(name, m.from); inside {
			moved[m.to+rest] = e
		} else if _, inside := within(name, m.to); !inside {
			moved[name] = e
		}
	}
	r.files, r.moves = moved, append(r.moves, m)
}

// within reports whether name is dir or lies in it, and returns what follows dir.
func within(name, dir string) (rest string, inside bool) {
	rest, inside = strings.CutPrefix(name, dir)
	return rest, inside && (rest == "" || rest[0] == '/')
}
