package targethost

import (
	"context"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files"
	"github.com/hostlink-sdk/hostlink/internal/files/directfs"
	"github.com/hostlink-sdk/hostlink/internal/ssh/localproc"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

// Local returns this computer as a [Machine]. Commands and relative paths start
// in workdir or, if that is empty, in this process's working folder.
//
// Its commands need a Unix system and inherit this process's environment; Raw
// changes nothing. A supervised command's children end with it, or with this program.
// It never gains rights: sudo, for a command or for files, gives [ErrUnsupported].
func Local(workdir string) Machine {
	asRoot := files.Only(directfs.Refusing(errNoLocalSudo()))
	return &local{workdir, files.New(files.Only(directfs.Local(workdir)), asRoot)}
}

type local struct {
	workdir string
	files   hostfs.Files
}

func (l *local) Run(ctx context.Context, command Command) (status int, err error) {
	return wait(l.Start(ctx, command))
}

func (l *local) Start(ctx context.Context, command Command) (Process, error) {
	if command.Sudo || command.User != "" {
		return nil, errNoLocalSudo()
	}
	command.Dir = directfs.LocalPath(l.workdir, command.Dir)
	process, err := localproc.Start(ctx, command.internal())
	if err != nil {
		return nil, err
	}
	return process, nil
}

func (l *local) Files() hostfs.Files { return l.files }

func errNoLocalSudo() error {
	return fault.Unsupported.Errorf("hostlink does not use sudo on this computer").
		Next("Do the step without it, or on a link")
}
