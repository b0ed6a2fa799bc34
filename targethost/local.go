package targethost

import (
	"context"
	"sync"

	"github.com/hostlink-sdk/hostlink/internal/directfs"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/filesys"
	"github.com/hostlink-sdk/hostlink/internal/localproc"
	"github.com/hostlink-sdk/hostlink/internal/remote"
)

// Local is this computer as a [Machine]. Its commands need a Unix system and
// inherit this process's environment. It never gains rights: sudo, for a command
// or for files, gives [ErrUnsupported]. It is safe for concurrent use.
type Local struct {
	// Workdir is where commands and relative paths start. Empty means this
	// process's working folder. It must not change after the first use.
	Workdir string

	once  sync.Once
	files Files
}

// Run is as [Link.Run].
func (l *Local) Run(ctx context.Context, command Command) (status int, err error) {
	process, err := l.Start(ctx, command)
	if err != nil {
		return -1, err
	}
	return process.Wait()
}

// Start is as [Link.Start]. A supervised command's children end with it, or
// with this program.
func (l *Local) Start(ctx context.Context, command Command) (Process, error) {
	if command.Sudo {
		return nil, errNoLocalSudo()
	}
	process, err := localproc.Start(ctx, remote.Command{
		Line: command.Line, Dir: directfs.LocalPath(l.Workdir, command.Dir), Env: command.Env, Supervised: command.Supervised,
		Stdin: command.Stdin, Stdout: command.Stdout, Stderr: command.Stderr,
	})
	if err != nil {
		return nil, err
	}
	return process, nil
}

// Files returns this computer's files.
func (l *Local) Files() Files {
	l.once.Do(func() {
		l.files = Files{store: filesys.NewStore(directfs.Local(l.Workdir)), asRoot: filesys.NewStore(directfs.Refusing(errNoLocalSudo()))}
	})
	return l.files
}

func errNoLocalSudo() error {
	return fault.Unsupported.Errorf("hostlink does not use sudo on this computer").Next("Do the step without it, or on a link")
}
