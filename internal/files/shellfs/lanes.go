package shellfs

import (
	"context"
	"fmt"
	"strconv"
)

// A far channel carries one window each round trip, so a large file travels in
// blocks over several connections, the lanes. The main one starts at once; the
// others take blocks from the moment that they are up, if they ever are.
const (
	blockSize  = 1 << 20
	extraLanes = 4
	// minForLanes is about what one lane carries while another connects, twice.
	minForLanes = 48 << 20
	// asked is how many blocks a lane is asked for ahead, and held the most that
	// wait in memory for an earlier one.
	asked = 3
	held  = 18
)

func (b *Backend) wantsLanes(size int64) bool { return size >= minForLanes && b.far() }

type block struct {
	index   int64
	data    []byte
	arrived chan struct{}
}

// A lane is a script of scripts/blocks.sh, and where in the file it stands.
type lane struct {
	*call
	next int64
}

// ask requests "block" or "rest" at a block's index, which only ever rises.
func (l *lane) ask(what string, index int64) error {
	_, err := fmt.Fprintf(l, "%s %d\n", what, index-l.next)
	l.next = index + 1
	return err
}

// extra starts a lane on a connection of its own. If no work is left by the time
// it is up, it is given up; joined says that it has taken some.
func extra(ctx, wanted context.Context) (_ context.Context, joined func() bool, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	return ctx, context.AfterFunc(wanted, cancel), cancel
}

func sizeVariable() string { return assign("size", strconv.Itoa(blockSize)) }

func send(ctx context.Context, work chan<- *block, next *block) bool {
	select {
	case work <- next:
		return true
	case <-ctx.Done():
		return false
	}
}

// buffers holds the free ones of a fixed number of blocks.
type buffers chan []byte

func newBuffers(n int) buffers {
	free := make(buffers, n)
	for range n {
		free <- make([]byte, blockSize)
	}
	return free
}

// get returns a block's buffer, or nil once ctx has ended.
func (b buffers) get(ctx context.Context) []byte {
	select {
	case data := <-b:
		return data
	case <-ctx.Done():
		return nil
	}
}
