// Package lab gives interop tests the servers that the script beside it starts.
// README.md lists the ports and the accounts.
package lab

import (
	"cmp"
	"context"
	_ "embed" // for the script
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
)

// The lab's servers, by port.
const (
	OpenSSH             = 22
	KeyboardInteractive = 2201 // takes no key and no plain password
	NoSFTP              = 2202
	OneSession          = 2203 // MaxSessions 1
	Dropbear            = 2204
	SFTPOnly            = 2205 // for the account sftponly
	ChannelTimeout      = 2206 // closes a channel that is quiet for two seconds
)

//go:embed lab
var script string

// A Host is one way into the lab's server.
type Host struct {
	Account  string // empty means admin, or sftponly on its port
	Port     uint16 // zero means OpenSSH, or SFTPOnly for its account
	Far      bool   // go over the link with the 50 ms round trip
	Password bool   // sign in by password and not by key; KeyboardInteractive implies it
}

// Config returns a configuration for host, with the host key pinned and the
// sudo password set.
func Config(tb testing.TB, host Host) targethost.Config {
	tb.Helper()
	address := targethost.Address{User: "admin", Host: Env(tb, "LAB_NEAR"), Port: OpenSSH}
	if host.Account == "sftponly" || host.Port == SFTPOnly {
		address.User, address.Port = "sftponly", SFTPOnly
	}
	address.User, address.Port = cmp.Or(host.Account, address.User), cmp.Or(host.Port, address.Port)
	if host.Far {
		address.Host = Env(tb, "LAB_FAR")
	}

	password := Env(tb, "LAB_PASSWORD")
	signIn := targethost.SignIn{SudoPassword: mask.NewSecret("sudo_password", password), Source: "lab"}
	if host.Password || host.Port == KeyboardInteractive {
		signIn.Password = mask.NewSecret("password", password)
	} else {
		path := filepath.Join(Env(tb, "LAB"), "id")
		pem, err := os.ReadFile(path)
		require.NoError(tb, err)
		signIn.Keys = []targethost.Key{{PEM: mask.NewSecret("key", string(pem)), Path: path}}
	}
	return targethost.Config{
		Address:  address,
		HostKeys: knownhosts.Verifier{Pin: Env(tb, "LAB_FINGERPRINT")},
		SignIn:   signIn,
	}
}

// Env returns one of the variables that "lab run" sets. Outside the lab it
// fails the test with the command to use.
func Env(tb testing.TB, name string) string {
	tb.Helper()
	value := os.Getenv(name)
	if value == "" {
		tb.Fatalf("%s is not set. Run lab tests as root, with: internal/dev/lab/lab run go test -tags lab -p 1 -run Lab ./...", name)
	}
	return value
}

// Newer reports whether the server is one of the newer systems, whose sudo is sudo-rs.
func Newer() bool { return os.Getenv("LAB_SYSTEM") != "" }

// Root runs shell commands as root on the server, stopping at the first that
// fails, and returns their standard output as it is. It works in a clean-up too.
func Root(tb testing.TB, commands string) string {
	tb.Helper()
	return control(tb, "root", "sh", "-ec", commands)
}

// Cut drops every packet on the far link, for all users of this lab, until
// [Mend] or the end of the test. Such a test must not be parallel.
func Cut(tb testing.TB) {
	tb.Helper()
	control(tb, "cut")
	tb.Cleanup(func() { Mend(tb) })
}

// Mend makes the far link carry packets again.
func Mend(tb testing.TB) {
	tb.Helper()
	control(tb, "mend")
}

// control runs the script. It reads it from standard input, which keeps its
// text, and the password in it, out of the process list.
func control(tb testing.TB, args ...string) string {
	tb.Helper()
	Env(tb, "LAB")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(tb.Context()), time.Minute)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "bash", append([]string{"-s", "--"}, args...)...)
	cmd.Stdin, cmd.Stderr, cmd.WaitDelay = strings.NewReader(script), &stderr, 5*time.Second
	stdout, err := cmd.Output()
	require.NoError(tb, err, "lab %q: %s", args, &stderr)
	return string(stdout)
}
