package shellfs

import (
	"context"
	"strings"
	"sync"

	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
)

// leftovers are the temporary paths of scripts that were killed or cut off. A
// server may take hours to notice a dead link, and its script waits that long.
type leftovers struct {
	mu    sync.Mutex
	paths []string
}

func (l *leftovers) add(paths []string, except string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, path := range paths {
		if path != except {
			l.paths = append(l.paths, path)
		}
	}
}

// start starts command, which first removes the leftovers.
func (l *leftovers) start(ctx context.Context, runner *remote.Runner, command remote.Command) (*remote.Process, error) {
	l.mu.Lock()
	paths := l.paths
	l.paths = nil
	l.mu.Unlock()
	var removal strings.Builder
	for _, path := range paths {
		removal.WriteString("rm -rf -- " + remote.Quote(path) + " 2>/dev/null;")
	}
	command.Line = removal.String() + command.Line
	process, err := runner.Start(ctx, command)
	if err != nil {
		l.add(paths, "")
	}
	return process, err
}

// clear removes the leftovers now, if the server can be reached.
func (l *leftovers) clear(ctx context.Context, config Config) {
	if process, err := l.start(ctx, config.Runner, remote.Command{Line: ":", Dir: "/", Plain: true, Sudo: config.Sudo}); err == nil {
		_, _ = process.Wait() // the failure that left them is the one to report
	}
}
