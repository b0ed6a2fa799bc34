package shellfs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
)

// Write implements [filesys.Backend].
func (b backend) Write(ctx context.Context, name string, how filesys.Change, fill func(io.Writer) error) error {
	_, err := b.write(ctx, name, "", how, fill)
	return err
}

// Offer implements [filesys.Batcher].
func (b backend) Offer(ctx context.Context, name, base string, how filesys.Change, content []byte) (bool, error) {
	variables := assign("base", base, "offered", fmt.Sprintf("%x", sha256.Sum256(content)),
		"length", fmt.Sprint(len(content)))
	c, err := b.write(ctx, name, variables, how, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
	return err == nil && len(c.answers) == 0, err
}

// write runs scripts/write.sh. The content follows the script at once, unless it
// travels in lanes.
func (b backend) write(
	ctx context.Context, name, variables string, how filesys.Change, fill func(io.Writer) error,
) (*call, error) {
	temp, lanes := b.op.StagedName(), b.wantsLanes(how.SizeHint)
	variables = assign("offered", "", "lanes", flag(lanes)) + sizeVariable() + storeVariables(temp, how) + variables
	command := b.command("write", name, variables, followScript, storeScript, blocksScript, writeScript)
	c, finish := b.startChange(ctx, command)
	defer finish()

	var content *filesys.Meter
	metered := func(w io.Writer) error {
		content = b.op.Meter(ctx, w)
		return fill(content)
	}
	var err error
	if lanes {
		err = b.writeInLanes(ctx, c, command, metered)
	} else {
		err = c.sendAll(metered)
	}
	if err = cmp.Or(err, ctx.Err()); err == nil {
		b.commit(c, 1, content.Bytes)
		_, err = fmt.Fprintf(c, "%64s", fmt.Sprintf("%d %s", content.Bytes, temp))
	}
	err = cmp.Or(err, c.wait())
	if staged, ok := errors.AsType[*filesys.StagedError](err); ok && how.Append {
		staged.Holds = filesys.Addition
	}
	if err != nil && ctx.Err() != nil && !c.committed.Load() {
		err = ctx.Err() // the script was killed for it
	}
	return c, err
}

// sendAll sends the content in one piece.
func (c *call) sendAll(fill func(io.Writer) error) error {
	if _, err := io.WriteString(c, "all\n"); err != nil {
		return err
	}
	return fill(c)
}

// commit comes before the last of a script's input. The script then puts the files
// in place without a word, and gets the time that a slow server needs for that.
func (b backend) commit(c *call, files int, bytes int64) {
	c.committed.Store(true)
	b.op.Advance(filesys.TimeFor(files, bytes))
}

// startChange starts a script that stages its input. It is killed only a while after
// ctx ends: by then its input has ended, and it has cleared up. finish waits for it.
func (b backend) startChange(ctx context.Context, command remote.Command) (c *call, finish func()) {
	c = b.start(context.WithoutCancel(ctx), command, true)
	stop := filesys.AfterGrace(ctx, c.kill)
	return c, func() {
		_ = c.wait() // its caller has a failure already, or asked before
		stop()
	}
}
