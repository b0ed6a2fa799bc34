package shellfs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
)

// writeInLanes sends what fill writes into the file that the write script c
// stages. When it returns nil, c waits for the end of the content.
func (b backend) writeInLanes(ctx context.Context, c *call, command remote.Command, fill func(io.Writer) error) error {
	staged, err := c.answer(ctx)
	if err != nil {
		return err
	}
	identity, temp, _ := strings.Cut(staged, " ")
	if temp == "" { // this server's dd cannot take blocks
		return sendAll(c, fill)
	}
	group, running := errgroup.WithContext(ctx)
	wanted, enough := context.WithCancel(running)
	defer enough()
	main, work, free := &lane{call: c}, make(chan *block), newBuffers(extraLanes+3)

	group.Go(func() error { return main.carry(work, free) })
	command.Line = assign("t", temp, "temp", path.Base(temp), "which", identity) + sizeVariable() + program(unwritableScript, blocksScript,
		`umask 077; [ -f "$t" ] && exec 3<>"$t" && pin || exit
		[ "$(identity "$staged")" = "$which" ] && say ready || exit
		take_blocks || unfilled "${t%/*}"`)
	for i := range extraLanes {
		command := command
		command.Apart = i < lanesApart
		group.Go(func() error {
			ctx, joined, cancel := extraLane(running, wanted)
			defer cancel()
			c := b.start(ctx, command, true)
			if _, err := c.answer(ctx); err != nil || !joined() {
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
