package shellfs

import (
	"cmp"
	"context"
	"io"

	"golang.org/x/sync/errgroup"
)

// readInLanes copies the file, of about size bytes, to w.
func (b backend) readInLanes(ctx context.Context, name string, size int64, w io.Writer) error {
	command := b.command("read", name, sizeVariable(), blocksScript, "give_blocks")
	group, running := errgroup.WithContext(ctx)
	c, output, stop := b.stream(ctx, command, true)
	defer stop()
	file, err := readRecord(output)
	if err != nil {
		return err
	}
	main, count := &lane{call: c}, size/blockSize
	work, inOrder := make(chan *block), make(chan *block, blocksInMemory)
	wanted, enough := context.WithCancel(running)
	defer enough()

	group.Go(func() error { return main.fetch(running, output, work) })
	for i := range extraLanes {
		command := command
		command.Apart = i < lanesApart
		group.Go(func() error {
			ctx, joined, cancel := extraLane(running, wanted)
			defer cancel()
			c, output, stop := b.stream(ctx, command, true)
			defer stop()
			if same, err := readRecord(output); err != nil || same != file || !joined() {
				return nil // the other lanes do without it
			}
			return (&lane{call: c}).fetch(ctx, output, work)
		})
	}
	free := newBuffers(blocksInMemory)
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
	return main.finish(count, output, w)
}

// finish copies all from a block's index on. With nothing left, the script can
// end before the request counts as sent, so only its own outcome counts.
func (l *lane) finish(index int64, output io.Reader, w io.Writer) error {
	_ = l.ask("rest", index)
	_, err := io.Copy(w, output)
	return err
}

// fetch asks for the blocks that it can take from work, and reads them.
func (l *lane) fetch(ctx context.Context, output *io.PipeReader, work <-chan *block) error {
	defer context.AfterFunc(ctx, func() { _ = output.CloseWithError(ctx.Err()) })()
	var pending []*block
	for {
		for room := true; room && len(pending) < blocksAhead; {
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
	for one := []byte{0}; len(record) < maxText; record = append(record, one[0]) {
		if _, err := io.ReadFull(r, one); err != nil {
			return "", err
		}
		if one[0] == 0 {
			return string(record), nil
		}
	}
	return "", errGarbled
}
