package tools

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/internal/files/undo"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

// maxRemembered is how many changes a run can name. Their trails share [undo.MaxSize].
const maxRemembered = 1000

// A change is what one call of a file tool did.
type change struct {
	id, host, tool, path string
	sudo                 bool
	size                 int

	// These are guarded by the list.
	trail    *undo.Trail // nil if it cannot be undone
	obstacle string      // why not
}

// changes are those of a run, oldest first. The zero value is ready for use.
type changes struct {
	turns filesys.Turns // for using a trail, by its change's id

	mu    sync.Mutex
	list  []*change
	count int
}

// add gives a change its id, and forgets the oldest to make room.
func (l *changes) add(added *change) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.count++
	added.id = "c" + strconv.Itoa(l.count)
	l.list = append(slices.Delete(l.list, 0, max(0, len(l.list)+1-maxRemembered)), added)
	room := undo.MaxSize
	for _, kept := range slices.Backward(l.list) {
		if kept.trail == nil {
			continue
		}
		if room -= kept.size; room < 0 {
			kept.trail, kept.obstacle = nil, "later changes have taken its room in memory"
		}
	}
}

// forget lets go of the files' old contents, which are not masked.
func (l *changes) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.list = nil
}

// find returns the change with that id or, with none, the last on a host that is not undone yet.
// An empty host is any.
func (l *changes) find(id, host string) *change {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, kept := range slices.Backward(l.list) {
		if (host == "" || kept.host == host) && (kept.id == id || id == "" && kept.obstacle != undoneAlready) {
			return kept
		}
	}
	return nil
}

const undoneAlready = "it is undone already"

// use lends a change's trail to one caller at a time.
func (l *changes) use(ctx context.Context, wanted *change, work func(*undo.Trail) error) error {
	done, err := l.turns.Take(ctx, wanted.id)
	if err != nil {
		return err
	}
	defer done()
	trail, err := l.trailOf(wanted)
	if err != nil {
		return err
	}
	if err = work(trail); len(trail.Steps()) == 0 {
		l.mu.Lock()
		defer l.mu.Unlock()
		wanted.trail, wanted.obstacle = nil, undoneAlready
	}
	return err
}

func (l *changes) trailOf(wanted *change) (*undo.Trail, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if wanted.trail == nil {
		return nil, hostfs.ErrNotFound.Errorf("change %s (%s %s) cannot be undone: %s",
			wanted.id, wanted.tool, wanted.path, wanted.obstacle).Next("Name another change, or edit the file")
	}
	return wanted.trail, nil
}

// undoable is the part of a result that names its change, if that can be undone.
type undoable struct {
	Change masked `json:"change,omitempty"`
}

func (u undoable) mention() string { return word(u.Change != "", "; change "+string(u.Change)) }

func (u undoable) Render(page *Page) { page.Status("ok%s", u.mention()) }

// track follows what the call changes under the new context. finish takes the outcome.
func (c *Call) track(ctx context.Context) (_ context.Context, finish func(error) undoable) {
	if c.set.find("host_undo") == nil {
		return ctx, func(error) undoable { return undoable{} }
	}
	ctx, trail := undo.WithTrail(ctx)
	return ctx, func(failure error) undoable {
		if failure != nil && len(trail.Steps()) > 0 && !errors.Is(failure, filesys.ErrNothingDeleted) {
			trail.Drop(undo.PartWay)
		}
		made := &change{
			host: c.host.ID, tool: c.entry.Tool, path: c.request.Path, sudo: c.request.Sudo,
			size: trail.Size(), obstacle: trail.Obstacle(),
		}
		switch {
		case made.obstacle != "":
			c.set.changes.add(made) // so that an undo of the last change takes no earlier one
			c.Note("This cannot be undone: %s.", trail.Obstacle())
		case len(trail.Steps()) > 0:
			made.trail = trail
			c.set.changes.add(made)
			return undoable{masked(made.id)}
		}
		return undoable{}
	}
}

// lostToADownload keeps an undo of the last change from taking one that came before a download into a project.
func (c *Call) lostToADownload() {
	const obstacle = "it changed files on this computer"
	c.set.changes.add(&change{host: c.host.ID, tool: c.entry.Tool, path: c.request.Path, obstacle: obstacle})
}
