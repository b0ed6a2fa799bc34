package targethost

import (
	"bytes"
	"context"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files"
	"github.com/hostlink-sdk/hostlink/internal/files/directfs"
	"github.com/hostlink-sdk/hostlink/internal/files/shellfs"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

// Files returns the server's files, with the account's rights.
func (l *Link) Files() hostfs.Files { return l.files }

func (l *Link) newFiles() hostfs.Files {
	sftp := directfs.NewSFTP(l.pool, l.config.Workdir)
	if l.config.Shell == ShellRaw || l.config.Shell == ShellSFTP {
		noSudo := fault.Unsupported.Errorf("this account's files are reached by SFTP, which has no sudo").
			Next("Do the step without it, or use an account with a shell")
		return files.New(files.Only(sftp.For), files.Only(directfs.Refusing(noSudo)))
	}
	config := shellfs.Config{Runner: l.commands, Workdir: l.config.Workdir, RoundTrip: l.pool.RoundTrip}
	// An account that is said to have a shell is taken at its word.
	proven := func() bool { return l.config.Shell == ShellPOSIX || l.commands.Proven() }
	route := files.Choose(files.Choice{
		Shell: shellfs.New(config), SFTP: sftp, Proven: proven, MayLackSFTP: l.isDropbear,
	})
	config.Sudo = true
	return files.New(route, files.Only(shellfs.New(config)))
}

// isDropbear reports a server that leaves SFTP to a program which is often not installed.
func (l *Link) isDropbear(ctx context.Context) (bool, error) {
	conn, err := l.pool.Main(ctx)
	if err != nil {
		return false, err
	}
	return bytes.Contains(bytes.ToLower(conn.ServerVersion()), []byte("dropbear")), nil
}
