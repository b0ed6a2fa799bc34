package targethost

import "github.com/hostlink-sdk/hostlink/internal/fault"

// A ShellKind says what an account offers. Nothing in SSH reveals that, and a
// forced command runs for every request, so a link never tries one kind after another.
type ShellKind string

// The kinds of account.
const (
	// ShellPOSIX is an account whose login shell, of whatever kind, can start sh.
	ShellPOSIX ShellKind = "posix"
	// ShellRaw gets each line as it is: a router, a forced command, a restricted
	// shell. Its files are reached by SFTP.
	ShellRaw ShellKind = "raw"
	// ShellSFTP is an account for files alone, to which no command is sent.
	ShellSFTP ShellKind = "sftp"
)

// Check refuses a kind that is neither empty nor one of the three.
func (k ShellKind) Check() error {
	switch k {
	case "", ShellPOSIX, ShellRaw, ShellSFTP:
		return nil
	}
	return fault.BadArguments.Errorf("that is no kind of shell").Next("Use posix, raw or sftp")
}
