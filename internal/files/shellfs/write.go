package shellfs

import (
	"bytes"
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
	if how.Check != nil {
		return b.writeChecked(ctx, name, how, fill)
	}
	_, err := b.write(ctx, name, "", how, fill)
	return err
}

// Offer implements [filesys.Batcher].
func (b backend) Offer(ctx context.Context, name, base string, how filesys.Change, content []byte) (bool, error) {
	variables := assign("base", base, "offered", fmt.Sprintf("%x", sha256.Sum256(content)),
		"length", fmt.Sprint(len(content)))
	return b.write(ctx, name, variables, how, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// write runs scripts/write.sh, and reports whether that has changed the file.
func (b backend) write(
	ctx context.Context, name, variables string, how filesys.Change, fill func(io.Writer) error,
) (written bool, err error) {
	temp, lanes := b.op.StagedName(), b.wantsLanes(how.SizeHint)
	variables = assign("offered", "", "lanes", flag(lanes), "large", flag(how.SizeHint >= filesys.LargeFile)) +
		sizeVariable() + storeVariables(temp, how) + variables
	command := b.command("write", name, variables,
		b.formerFunctions(ctx), unwritableScript, followScript, storeScript, blocksScript, writeScript)
	u := &upload{backend: b, ctx: ctx, command: command}

	var content *filesys.Meter
	metered := func(w io.Writer) error {
		content = b.op.Meter(ctx, w)
		return fill(content)
	}
	if lanes {
		u.begin(true)
		err = b.writeInLanes(ctx, u.call, command, metered)
	} else {
		err = sendAll(u, metered)
	}
	if err = cmp.Or(err, ctx.Err()); err == nil {
		u.commit(1, content.Bytes)
		_, err = fmt.Fprintf(u, "%64s", fmt.Sprintf("%d %s", content.Bytes, temp))
	}
	err = u.finish(err)
	if staged, ok := errors.AsType[*filesys.StagedError](err); ok && how.Append {
		staged.Holds = filesys.Addition
	}
	if err != nil && ctx.Err() != nil && !u.committed {
		err = ctx.Err() // the script was killed for it
	}
	return err == nil && len(u.call.answers) == 0, err
}

// sendAll sends the content in one piece.
func sendAll(script io.Writer, fill func(io.Writer) error) error {
	if _, err := io.WriteString(script, "all\n"); err != nil {
		return err
	}
	return fill(script)
}

// An upload is a script that stages its input. A short input is gathered and goes out
// with the script, in one round trip; a longer one starts the script, and streams.
type upload struct {
	backend backend
	ctx     context.Context
	command remote.Command

	gathered  []byte
	committed bool
	call      *call // nil until it has begun
	unwatch   func()
}

func (u *upload) Write(p []byte) (int, error) {
	if u.call == nil {
		if len(u.gathered)+len(p) <= remote.MaxEarlyInput {
			u.gathered = append(u.gathered, p...)
			return len(p), nil
		}
		u.begin(true)
		if _, err := u.call.Write(u.gathered); err != nil {
			return 0, err
		}
	}
	return u.call.Write(p)
}

// begin starts the script. It is killed only a while after the context ends: by then
// its input has ended, and it has cleared up.
func (u *upload) begin(streams bool) {
	if !streams {
		u.command.Stdin = bytes.NewReader(u.gathered)
	}
	u.call = u.backend.start(context.WithoutCancel(u.ctx), u.command, streams)
	u.call.committed.Store(u.committed)
	u.unwatch = filesys.AfterGrace(u.ctx, u.call.kill)
}

// commit comes before the last of the input. The script then puts the files in place
// without a word, and gets the time that a slow server needs for that.
func (u *upload) commit(files int, size int64) {
	if u.committed = true; u.call != nil {
		u.call.committed.Store(true)
	}
	u.backend.op.Advance(filesys.TimeFor(files, size))
}

// finish ends the input, and returns the caller's failure or else how the script ends.
func (u *upload) finish(failure error) error {
	if u.call == nil {
		if failure != nil {
			return failure
		}
		u.begin(false)
	}
	defer u.unwatch()
	return cmp.Or(failure, u.call.wait())
}
