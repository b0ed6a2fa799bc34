// Package shellfs is the file backend that runs POSIX shell scripts on the
// server. It needs no SFTP, works under sudo, and takes one round trip for each
// operation. The scripts suit GNU, BusyBox and BSD programs alike.
package shellfs

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
)

// Config ties a backend to a link.
type Config struct {
	Runner  *remote.Runner
	Workdir string
	Sudo    bool
	// RoundTrip tells a far server, where more channels pay, from a near one.
	RoundTrip func() time.Duration
}

// A backend is a [filesys.Batcher].
type backend struct {
	Config
	leftovers *leftovers
	op        *filesys.Operation
	recordEnd string // which no file can foresee
}

var _ filesys.Batcher = backend{}

// New returns the driver for the server that config reaches.
func New(config Config) filesys.Driver {
	shared := new(leftovers)
	return func(op *filesys.Operation) filesys.Backend { return backend{config, shared, op, rand.Text()} }
}

// locate returns names as the scripts take them, and the folder to run in. That
// is the account's home, also under sudo, unless no name needs it: the home and
// the workdir may not exist.
func (b backend) locate(names ...string) (paths []string, dir string) {
	dir = "/"
	for _, name := range names {
		path := filesys.Resolve(b.Workdir, name)
		if path[0] != '/' {
			path, dir = "."+path[1:], "~"
		}
		paths = append(paths, path)
	}
	return paths, dir
}

// command returns scripts, after the variables, with name in $p. verb is for sudo's log.
func (b backend) command(verb, name, variables string, scripts ...string) remote.Command {
	paths, dir := b.locate(name)
	line := assign("p", paths[0]) + variables + program(scripts...)
	return remote.Command{Line: line, Dir: dir, Purpose: verb + " " + name}
}

// run runs a script to its end.
func (b backend) run(ctx context.Context, command remote.Command) error {
	return b.start(ctx, command, false).wait()
}

// stream starts a script whose output is read, to its end or until stop.
func (b backend) stream(
	ctx context.Context, command remote.Command, takesInput bool,
) (c *call, output *io.PipeReader, stop func()) {
	output, w := io.Pipe()
	command.Stdout = w
	c = b.start(ctx, command, takesInput)
	go func() {
		<-c.done
		_ = w.CloseWithError(c.err) // it always succeeds
	}()
	return c, output, func() {
		// A script that has printed all ends by itself, which spares a round trip.
		c.closeInput()
		_ = output.Close()
		<-c.done
	}
}

// Read implements [filesys.Backend].
func (b backend) Read(ctx context.Context, name string, part filesys.Range, w io.Writer) error {
	var script string
	switch {
	case part.Offset == 0 && part.Length == 0 && b.wantsLanes(part.SizeHint):
		return b.readInLanes(ctx, name, part.SizeHint, w)
	case part.Offset == 0 && part.Length == 0:
		script = `cat "$p" || unreadable`
	case part.Length == 0:
		script = fmt.Sprintf(`tail -c +%d "$p" || unreadable`, part.Offset+1)
	default:
		script = fmt.Sprintf("part %d %d", part.Offset, part.Length)
	}
	command := b.command("read", name, "", "regular", script)
	var got int64
	command.Stdout = filesys.WriterFunc(func(p []byte) (int, error) {
		got += int64(len(p))
		return w.Write(p)
	})
	if err := b.run(ctx, command); !isWhole(err, got, part.Length) {
		return err
	}
	return nil
}

// Rename implements [filesys.Backend].
func (b backend) Rename(ctx context.Context, from, to string) error {
	paths, dir := b.locate(from, to)
	// Between file systems mv copies, so it goes by way of a private folder.
	variables := assign("from", paths[0], "p", paths[1], "temp", b.op.StagedName(), "sum", filesys.Expected(ctx, 0))
	line := variables + program(b.formerFunctions(ctx), unwritableScript, `
		[ -z "$sum" ] || { [ ! -e "$p" ] && [ ! -L "$p" ]; } || exit 95
		[ ! -d "$p" ] || exit 91
		former_entry
		(p=$from && former M)
		source=$(facts %d %d "$from") || { p=$from; unreadable; }
		target=$(facts %d %d "${p%/*}/") || { p=${p%/*}/; unreadable; }
		[ ! -d "$from" ] || [ -L "$from" ] || [ ! -e "$p" ] || exit 93
		may_write "${from%/*}/"
		unmoved() {
			status=$?
			may_unlink "${from%/*}/" "$from"
			[ ! -d "$from" ] || [ -L "$from" ] || may_write "$from"
			(exit $status) || unwritable "${p%/*}/" "$p"
		}
		[ "$source" != "$target" ] || { mv -f "$from" "$p" || unmoved; exit; }
		work=${p%/*}/$temp
		case $work in /*) note T "$work" ;; *) note T "$PWD/$work" ;; esac
		mkdir -m 700 "$work" || unmoved
		trap 'rm -rf "$work"' EXIT
		trap 'exit 1' HUP INT PIPE TERM
		cp -pPR "$from" "$work/copy" || { [ -r "$from" ] || exit 99; false || unfilled "$work"; }
		mv -f "$work/copy" "$p" && rm -rf "$from" || unmoved`)
	return b.run(ctx, remote.Command{Line: line, Dir: dir, Purpose: "move " + from + " to " + to})
}

// Remove implements [filesys.Backend].
func (b backend) Remove(ctx context.Context, name string, all bool) error {
	variables := assign("all", flag(all), "sum", filesys.Expected(ctx, 0))
	err := b.runRemoval(ctx, b.command("delete", name, variables,
		b.formerFunctions(ctx), unwritableScript, lockScript, removeScript, `
		facts %s %z "$p" >/dev/null || unreadable
		[ -z "$sum" ] || lock
		[ -d "$p" ] && [ ! -L "$p" ] || all=
		[ -z "$all" ] || within= removable "$p"
		former_entry
		expect "$sum" "$p"
		if [ -n "$all" ]; then
			rm -rf "$p" || (failure=$?; former L; exit $failure)
		elif [ -L "$p" ] || [ ! -d "$p" ]; then rm -f "$p"; else rmdir "$p"; fi || unremoved "$p"`))
	if former := filesys.FormerOf(ctx); former != nil && err != nil {
		dropSurvivors(former, all)
	}
	return err
}

// runRemoval runs a script that may say which folder keeps it from starting.
func (b backend) runRemoval(ctx context.Context, command remote.Command) error {
	c := b.start(ctx, command, false)
	if err := c.wait(); err == nil || len(c.answers) == 0 {
		return err
	}
	return fmt.Errorf("%w in the folder %s, so %w", c.err, <-c.answers, filesys.ErrNothingDeleted)
}

// Mkdir implements [filesys.Backend].
func (b backend) Mkdir(ctx context.Context, dir string, perm fs.FileMode) error {
	variables := assign("mode", octal(perm))
	return b.run(ctx, b.command("make", withoutSlash(dir), variables, unwritableScript, followScript, `
		[ ! -d "$p" ] || p=$p/
		follow
		[ -e "$p" ] || mkdir -p ${mode:+-m "$mode"} "$p" || unwritable .
		folder`))
}

func withoutSlash(dir string) string { return cmp.Or(strings.TrimRight(dir, "/"), "/") }

// Readlink implements [filesys.Backend].
func (b backend) Readlink(ctx context.Context, name string) (string, error) {
	command := b.command("read", name, "", `link=$(readlink "$p" && echo .) || unreadable; say "${link%?.}"`)
	c := b.start(ctx, command, false)
	if err := c.wait(); err != nil || len(c.answers) == 0 {
		return "", c.whyEnded()
	}
	return <-c.answers, nil
}

// Symlink implements [filesys.Backend].
func (b backend) Symlink(ctx context.Context, target, name string) error {
	return b.run(ctx, b.command("link", name, assign("target", target), unwritableScript, followScript, `
		name=./${p##*/} p=${p%/*}/
		follow
		[ -L "$name" ] || [ ! -d "$name" ] || exit 91
		ln -sfn -- "$target" "$name" || unwritable . "$name"`))
}
