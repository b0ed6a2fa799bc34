package shellfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hostlink-sdk/hostlink/internal/remote"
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

// readInLanes copies the file, of about size bytes, to w.
func (b *Backend) readInLanes(ctx context.Context, name string, size int64, w io.Writer) error {
	command := b.command(name, sizeVariable()+program(blocksScript, "give_blocks"))
	group, running := errgroup.WithContext(ctx)
	c, output, stop := b.stream(ctx, command, true)
	defer stop()
	file, err := readRecord(output)
	if err != nil {
		return err
	}
	main, count := &lane{call: c}, size/blockSize
	work, inOrder := make(chan *block), make(chan *block, held)
	wanted, enough := context.WithCancel(running)
	defer enough()

	group.Go(func() error { return main.fetch(running, output, work) })
	command.Apart = true
	for range extraLanes {
		group.Go(func() error {
			ctx, joined, cancel := extra(running, wanted)
			defer cancel()
			c, output, stop := b.stream(ctx, command, true)
			defer stop()
			if same, err := readRecord(output); err != nil || same != file || !joined() {
				return nil // the other lanes do without it
			}
			return (&lane{call: c}).fetch(ctx, output, work)
		})
	}
	free := newBuffers(held)
	group.Go(func() error {
		defer enough()
		defer close(work)
		defer close(inOrder)
		for index := range count {
			next := &block{index: index, data: free.get(running), arrived: make(chan struct{})}
			if next.data == nil || !send(running, work, next) {
				return running.Err()
			}
			inOrder <- next
		}
		return nil
	})
	group.Go(func() error {
		for next := range inOrder {
			select {
			case <-next.arrived:
			case <-running.Done():
				return running.Err()
			}
			if _, err := w.Write(next.data); err != nil {
				return err
			}
			free <- next.data
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return err
	}
	if err := main.ask("rest", count); err != nil {
		return err
	}
	_, err = io.Copy(w, output)
	return err
}

// fetch asks for the blocks that it can take from work, and reads them.
func (l *lane) fetch(ctx context.Context, output *io.PipeReader, work <-chan *block) error {
	defer context.AfterFunc(ctx, func() { _ = output.CloseWithError(ctx.Err()) })()
	var pending []*block
	for {
		for room := true; room && len(pending) < asked; {
			var next *block
			if len(pending) == 0 {
				next = <-work
			} else {
				select {
				case next = <-work:
				default:
				}
			}
			if room = next != nil; room {
				pending = append(pending, next)
				if err := l.ask("block", next.index); err != nil {
					return err
				}
			}
		}
		if len(pending) == 0 {
			return nil
		}
		if _, err := io.ReadFull(output, pending[0].data); err != nil {
			return cmp.Or(ctx.Err(), err)
		}
		close(pending[0].arrived)
		pending = pending[1:]
	}
}

// readRecord reads up to a NUL, and no further.
func readRecord(r io.Reader) (string, error) {
	var record []byte
	for one := []byte{0}; len(record) < maxSaid; record = append(record, one[0]) {
		if _, err := io.ReadFull(r, one); err != nil {
			return "", err
		}
		if one[0] == 0 {
			return string(record), nil
		}
	}
	return "", errGarbled
}

// writeInLanes sends what fill writes into the file that the write script c
// stages. When it returns nil, c waits for the end of the content.
func (b *Backend) writeInLanes(ctx context.Context, c *call, dir, variables string, fill func(io.Writer) error) error {
	if _, err := io.WriteString(c, variables); err != nil {
		return err
	}
	staged, err := c.hear(ctx)
	if err != nil {
		return err
	}
	identity, temp, _ := strings.Cut(staged, " ")
	if temp == "" { // this server's dd cannot take blocks
		if _, err := io.WriteString(c, "all\n"); err != nil {
			return err
		}
		return fill(c)
	}
	group, running := errgroup.WithContext(ctx)
	wanted, enough := context.WithCancel(running)
	defer enough()
	main, work, free := &lane{call: c}, make(chan *block), newBuffers(extraLanes+3)

	group.Go(func() error { return main.carry(work, free) })
	command := remote.Command{Dir: dir, Apart: true, Line: assign("t", temp, "which", identity) + sizeVariable() + program(blocksScript,
		`umask 077; [ -f "$t" ] && exec 3<>"$t" && pin || exit
		[ "$(identity "$staged")" = "$which" ] && say ready && take_blocks`)}
	for range extraLanes {
		group.Go(func() error {
			ctx, joined, cancel := extra(running, wanted)
			defer cancel()
			c := b.start(ctx, command, true)
			if _, err := c.hear(ctx); err != nil || !joined() {
				_ = c.wait()
				return nil // the other lanes do without it
			}
			return cmp.Or((&lane{call: c}).carry(work, free), c.wait())
		})
	}
	cutter := &cutter{ctx: running, work: work, free: free}
	err = fill(cutter)
	close(work)
	enough()
	if failure := group.Wait(); failure != nil && (err == nil || errors.Is(err, context.Canceled)) {
		return failure
	}
	if err != nil {
		return err
	}
	if err := main.ask("rest", cutter.index); err != nil {
		return err
	}
	_, err = main.Write(cutter.data)
	return err
}

// carry sends the blocks that it can take from work.
func (l *lane) carry(work <-chan *block, free buffers) error {
	for next := range work {
		if err := l.ask("block", next.index); err != nil {
			return err
		}
		if _, err := l.Write(next.data); err != nil {
			return err
		}
		free <- next.data
	}
	return nil
}

// A cutter cuts what is written into blocks, and keeps the last, partial one.
type cutter struct {
	ctx  context.Context
	work chan<- *block
	free buffers

	index int64
	data  []byte
}

func (c *cutter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if c.data == nil {
			if c.data = c.free.get(c.ctx)[:0]; c.data == nil {
				return 0, c.ctx.Err()
			}
		}
		n := min(len(rest), blockSize-len(c.data))
		c.data, rest = append(c.data, rest[:n]...), rest[n:]
		if len(c.data) == blockSize {
			if !send(c.ctx, c.work, &block{index: c.index, data: c.data}) {
				return 0, c.ctx.Err()
			}
			c.index, c.data = c.index+1, nil
		}
	}
	return len(p), nil
}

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
