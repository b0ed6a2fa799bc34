package shellfs

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

//go:embed scripts/checked.sh
var checkedScript string

// heartbeat is how often the server hears that the link is alive during a check.
const heartbeat = time.Second

var (
	errTooLargeToCheck = fault.TooLarge.Errorf("a file of more than %d MiB cannot be written with a check",
		filesys.MaxEdit>>20).Next("Write it under another name, check that, and move it")
	errUnheard = fault.Failed.Errorf("the server stopped waiting for its check, as it does after %s without a word",
		filesys.CheckPatience).Next("Try again")
)

// writeChecked runs scripts/checked.sh, and how.Check once that has written.
func (b backend) writeChecked(ctx context.Context, name string, how filesys.Change, fill func(io.Writer) error) error {
	var content bytes.Buffer
	if err := fill(filesys.WriterFunc(func(p []byte) (int, error) {
		if content.Len()+len(p) > filesys.MaxEdit {
			return 0, errTooLargeToCheck
		}
		return content.Write(p)
	})); err != nil || ctx.Err() != nil {
		return cmp.Or(err, ctx.Err())
	}
	variables := storeVariables(b.op.StagedName(), how) + assign("length", fmt.Sprint(content.Len()),
		"spare", b.op.StagedName(), "patience", fmt.Sprint(filesys.CheckPatience.Seconds()))
	command := b.command("write", name, variables,
		b.formerFunctions(ctx), unwritableScript, followScript, storeScript, checkedScript)
	c := b.start(context.WithoutCancel(ctx), command, true)
	// At the end of its input the script takes the write back, which a kill could cut short.
	defer context.AfterFunc(ctx, c.closeInput)()
	defer filesys.AfterGrace(ctx, c.kill)()

	// A failure to send shows in how the script ends.
	_, _ = c.Write(content.Next(max(0, content.Len()-1)))
	c.committed.Store(true)
	_, _ = c.Write(content.Bytes())
	if _, err := c.answer(ctx); err != nil {
		ending := cmp.Or(c.wait(), errGarbled)
		if !c.onTrial && !errors.Is(ending, fault.LinkLost) {
			return cmp.Or(ctx.Err(), ending)
		}
		return c.fate(cmp.Or(ctx.Err(), filesys.Explain("write", name, ending)))
	}
	verdict := b.keepWaiting(ctx, c, how.Check)
	if verdict == nil {
		_, _ = io.WriteString(c, "keep\n")
	}
	switch ending := c.wait(); {
	case verdict != nil:
		return c.fate(verdict)
	case errors.Is(ending, fault.LinkLost):
		return &filesys.CheckError{Fate: filesys.Unsettled, Cause: ending}
	case ending != nil:
		return c.fate(cmp.Or(ctx.Err(), error(errUnheard)))
	}
	return nil
}

// keepWaiting runs check while it tells the script to wait. Should that end, the check is stopped.
func (b backend) keepWaiting(ctx context.Context, c *call, check func(context.Context) error) error {
	checking, stop := context.WithCancelCause(ctx)
	var beating sync.WaitGroup
	defer beating.Wait()
	defer stop(nil)
	beating.Go(func() {
		for ticks := time.Tick(heartbeat); ; {
			select {
			case <-ticks:
				b.op.Advance(0)
				_, _ = io.WriteString(c, "wait\n") // if it fails, the script has ended
			case <-c.done:
				stop(errUnheard)
				return
			case <-checking.Done():
				return
			}
		}
	})
	err := check(checking)
	return cmp.Or(context.Cause(checking), err)
}

// fate returns the error of a checked write that has ended and was not kept, for that cause.
func (c *call) fate(cause error) error {
	failure := &filesys.CheckError{Fate: filesys.Stranded, Backup: c.backup, Cause: c.err}
	_, torn := errors.AsType[*filesys.StagedError](c.err)
	switch {
	case torn && c.status <= 0:
		return c.err
	case errors.Is(c.err, fault.LinkLost):
		failure.Fate = filesys.Abandoned
	case c.status > 0 && c.status < exitSignal && c.status != exitOvertaken && c.status != exitNotPutBack:
		failure.Fate, failure.Cause = filesys.TakenBack, cause
	}
	return failure
}
