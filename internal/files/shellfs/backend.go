// Package shellfs is the file backend that runs POSIX shell scripts on the
// server. It needs no SFTP, works under sudo, and takes one round trip for each
// operation. The scripts suit GNU, BusyBox and BSD programs alike.
package shellfs

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/internal/files/staging"
	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
)

// Config ties a backend to a link.
type Config struct {
	Runner  *remote.Runner
	Workdir string
	Sudo    bool
	// RoundTrip tells a far server, where waiting shells and more connections
	// pay, from a near one.
	RoundTrip func() time.Duration
	// Crowded is closed once the server has shown that it has few channels.
	Crowded <-chan struct{}
}

// A Backend is a [filesys.Backend], [filesys.Packer] and [filesys.Unpacker].
type Backend struct {
	config    Config
	standby   standby
	leftovers leftovers
}

// New returns a backend, which must be closed before its runner stops.
func New(config Config) *Backend { return &Backend{config: config} }

func (b *Backend) far() bool { return b.config.RoundTrip() >= 8*time.Millisecond }

// locate returns names as the scripts take them, and the folder to run in. That
// is the account's home, also under sudo, unless no name needs it: the home and
// the workdir may not exist.
func (b *Backend) locate(names ...string) (paths []string, dir string) {
	dir = "/"
	for _, name := range names {
		path := filesys.Resolve(b.config.Workdir, name)
		if path[0] != '/' {
			path, dir = "."+path[1:], "~"
		}
		paths = append(paths, path)
	}
	return paths, dir
}

// command returns script with name in $p.
func (b *Backend) command(name, script string) remote.Command {
	paths, dir := b.locate(name)
	return remote.Command{Line: assign("p", paths[0]) + script, Dir: dir}
}

// run runs a script on name that prints nothing.
func (b *Backend) run(ctx context.Context, name, variables string, scripts ...string) error {
	return b.start(ctx, b.command(name, variables+program(scripts...)), false).wait()
}

// stream starts a script whose output is read, to its end or until stop.
func (b *Backend) stream(ctx context.Context, command remote.Command, takesInput bool) (c *call, output *io.PipeReader, stop func()) {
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

// headroom is memory that a long read holds and never touches. Package ssh allocates
// each packet, and with a small heap the collector would run every few megabytes.
const headroom = 12 << 20

// Read implements [filesys.Backend].
func (b *Backend) Read(ctx context.Context, name string, part filesys.Range, w io.Writer) error {
	var script string
	switch {
	case part.Offset == 0 && part.Length == 0 && b.wantsLanes(part.Likely):
		return b.readInLanes(ctx, name, part.Likely, w)
	case part.Offset == 0 && part.Length == 0:
		script = `cat "$p"`
		if part.Likely >= minForLanes {
			defer runtime.KeepAlive(make([]byte, headroom))
		}
	case part.Offset == 0:
		script = fmt.Sprintf(`head -c %d "$p"`, part.Length)
	case part.Length == 0:
		script = fmt.Sprintf(`tail -c +%d "$p"`, part.Offset+1)
	default:
		// A pipeline hides the failure of tail, but not its complaint. That it
		// is cut off by head is none.
		script = fmt.Sprintf(`{ why=$({ tail -c +%d "$p" | head -c %d >&4; } 2>&1); } 4>&1 || exit
			case $why in '' | *'Broken pipe'*) exit 0 ;; esac
			fail "$why"`, part.Offset+1, part.Length)
	}
	command := b.command(name, program("regular", script))
	command.Stdout = w
	return b.start(ctx, command, false).wait()
}

// Rename implements [filesys.Backend].
func (b *Backend) Rename(ctx context.Context, from, to string) error {
	paths, dir := b.locate(from, to)
	// Between file systems mv copies, so it goes by way of a private folder.
	line := assign("from", paths[0], "p", paths[1], "temp", staging.Name(ctx)) + program(`[ ! -d "$p" ] || exit 91
		here=$(facts %d %d "$from") && there=$(facts %d %d "${p%/*}/") || exit
		[ "$here" != "$there" ] || exec mv -f "$from" "$p"
		[ -w "${from%/*}/" ] || fail 'Permission denied'
		work=${p%/*}/$temp
		case $work in /*) note T "$work" ;; *) note T "$PWD/$work" ;; esac
		mkdir -m 700 "$work" || exit
		trap 'rm -rf "$work"' EXIT
		trap 'exit 1' HUP INT PIPE TERM
		cp -pPR "$from" "$work/copy" && mv -f "$work/copy" "$p" && rm -rf "$from"`)
	return b.start(ctx, remote.Command{Line: line, Dir: dir}, false).wait()
}

// Remove implements [filesys.Backend].
func (b *Backend) Remove(ctx context.Context, name string, all bool) error {
	return b.run(ctx, name, assign("all", flag(all)), `facts %s %z "$p" >/dev/null || exit
		if [ -L "$p" ] || [ ! -d "$p" ]; then rm -f "$p"; elif [ -n "$all" ]; then rm -rf "$p"; else rmdir "$p"; fi`)
}

// Mkdir implements [filesys.Backend].
func (b *Backend) Mkdir(ctx context.Context, dir string, perm fs.FileMode) error {
	return b.run(ctx, cmp.Or(strings.TrimRight(dir, "/"), "/"), assign("mode", octal(perm)), followScript, `[ ! -d "$p" ] || p=$p/
		follow
		[ -e "$p" ] || mkdir -p -m "$mode" "$p" || exit
		folder`)
}

// Readlink implements [filesys.Backend].
func (b *Backend) Readlink(ctx context.Context, name string) (string, error) {
	c := b.start(ctx, b.command(name, program(`link=$(readlink "$p" && echo .) && say "${link%?.}"`)), false)
	if err := c.wait(); err != nil || len(c.records) == 0 {
		return "", c.early()
	}
	return <-c.records, nil
}

// Symlink implements [filesys.Backend].
func (b *Backend) Symlink(ctx context.Context, target, name string) error {
	return b.run(ctx, name, assign("target", target), followScript, `name=./${p##*/} p=${p%/*}/
		follow
		[ -L "$name" ] || [ ! -d "$name" ] || exit 91
		ln -sfn -- "$target" "$name"`)
}
