package shellfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/internal/files/staging"
	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
)

// Write implements [filesys.Backend].
func (b *Backend) Write(ctx context.Context, name string, how filesys.Change, fill func(io.Writer) error) error {
	paths, dir := b.locate(name)
	c, err := b.writer(ctx, dir, how.Likely == 0)
	if err != nil {
		return err
	}
	defer c.endAfter(ctx)()
	temp, lanes := staging.Name(ctx), b.wantsLanes(how.Likely)
	variables := storeVariables(paths[0], temp, how) + assign("lanes", flag(lanes)) + sizeVariable()
	variables = strings.ReplaceAll(variables, "\n", `'"$newline"'`) + "\n"

	var length int64
	counted := func(w io.Writer) error {
		return fill(filesys.Moving(ctx, filesys.WriterFunc(func(p []byte) (int, error) {
			length += int64(len(p))
			return w.Write(p)
		})))
	}
	if lanes {
		err = b.writeInLanes(ctx, c, dir, variables, counted)
	} else if _, err = io.WriteString(c, variables+"all\n"); err == nil {
		err = counted(c)
	}
	if err = cmp.Or(err, ctx.Err()); err == nil {
		c.commit(ctx, 1, length)
		_, err = fmt.Fprintf(c, "%64s", fmt.Sprintf("%d %s", length, temp))
	}
	err = cmp.Or(err, c.wait())
	if staged, ok := errors.AsType[*filesys.StagedError](err); ok && how.Append {
		staged.Holds = filesys.Addition
	}
	return err
}

// commit comes before the last of a script's input. The script then puts the files
// in place without a word, and gets the time that a slow server needs for that.
func (c *call) commit(ctx context.Context, files int, bytes int64) {
	const perFile, bytesPerSecond = 100 * time.Millisecond, 8 << 20
	c.committed.Store(true)
	filesys.Advance(ctx, time.Duration(files)*perFile+time.Duration(bytes/bytesPerSecond)*time.Second)
}

// endAfter kills the script a while after ctx ends: by then its caller has ended
// its input, and it has cleared up. The result waits for the script's end.
func (c *call) endAfter(ctx context.Context) (release func()) {
	late, stop := filesys.Lingering(ctx)
	unhook := context.AfterFunc(late, c.kill)
	return func() {
		_ = c.wait() // its caller has a failure already, or asked before
		unhook()
		stop()
	}
}

// writer returns a write script that waits for its variables. With again it
// starts one for the next write too, which pays for small ones and not for copies.
func (b *Backend) writer(ctx context.Context, dir string, again bool) (*call, error) {
	start := func(dir string) *call {
		command := remote.Command{Line: program(followScript, storeScript, blocksScript, writeScript), Dir: dir}
		return b.start(context.WithoutCancel(ctx), command, true)
	}
	waiting := b.standby.take()
	c := waiting
	if waiting == nil {
		c = start(dir)
	}
	// Never under sudo: any process of the account could feed a root shell.
	if again && !b.config.Sudo && b.far() {
		b.standby.keep(func() *call { return start("~") }, b.config.Crowded)
	}
	_, err := c.hear(ctx)
	if err != nil && waiting != nil && ctx.Err() == nil { // it has been sent nothing
		c = start(dir)
		_, err = c.hear(ctx)
	}
	if err != nil {
		c.kill()
		_ = c.wait()
		return nil, err
	}
	return c, nil
}
