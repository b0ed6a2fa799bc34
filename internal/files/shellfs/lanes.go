package shellfs

import (
	"context"
	"fmt"
	"strconv"
	"time"
)

// A far channel carries one window each round trip, so a large file travels in
// blocks over several channels, the lanes. The main one starts at once; the
// others take blocks from the moment that they are up, if they ever are.
const (
	blockSize  = 1 << 20
	extraLanes = 4
	// lanesApart of them get a connection each, since TCP has a window too. With the main
	// one and a trial at the start, that is as many as a firewall's usual rate limit allows.
	lanesApart = 2
	// minForLanes is about what one lane carries while another connects, twice.
	minForLanes = 48 << 20
	// farRoundTrip is where a channel's window starts to hold a copy back.
	farRoundTrip = 8 * time.Millisecond

	blocksAhead    = 3  // that a lane is asked for before the first has come
	blocksInMemory = 18 // the most that wait for an earlier one
)

func (b backend) wantsLanes(size int64) bool {
	return size >= minForLanes && b.RoundTrip() >= farRoundTrip
}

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

// extraLane returns the context of a further lane. That is given up if wanted ends
// before it is up; joined reports that it was in time.
func extraLane(ctx, wanted context.Context) (_ context.Context, joined func() bool, stop func()) {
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
