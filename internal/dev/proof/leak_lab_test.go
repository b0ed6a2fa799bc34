//go:build lab && linux

package proof_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
)

// Here half of the moves go through real sudo, every key is locked, and one server
// is behind a ProxyCommand.
func TestLabNoSecretLeaks(t *testing.T) {
	type server struct {
		stream   uint64
		port     uint16
		defaults string
	}
	servers := map[string]server{
		"OpenSSH": {1, lab.OpenSSH, "!requiretty"}, "requiretty": {2, lab.OpenSSH, "requiretty"}, "Dropbear": {3, lab.Dropbear, "!requiretty"},
	}
	var accounts sync.Mutex // useradd does not wait its turn
	together(t, servers, func(t *testing.T, s server) {
		t.Helper()
		web := labSite(t, &accounts, s.port, s.defaults)
		web.maskFound = s.stream%2 == 1
		if s.defaults == "requiretty" { // its processes are searched with the runner's
			web.link.AllowTunnel, web.link.ProxyCommand = true, targethost.ProxyCommand{
				Line: fmt.Sprint("nc ", web.link.Address.Host, " ", s.port), Env: []string{"PATH=" + os.Getenv("PATH")},
			}
		}
		nothingLeaks(t, newAgent(t, web, s.stream), *calls/len(servers))
	})
}

func TestLabTheLeakTestFailsWithoutMasking(t *testing.T) {
	everythingLeaks(t, newAgent(t, labSite(t, new(sync.Mutex), lab.OpenSSH, "!requiretty"), 100))
}

// labSite makes an account, since the lab's own password is in this process's
// environment. Both sides of the lab see the same temporary folder.
func labSite(t *testing.T, accounts *sync.Mutex, port uint16, sudoDefaults string) site {
	t.Helper()
	home, err := os.MkdirTemp("/tmp", "hostlink-leak-") //nolint:usetesting // the account could not enter a test's folder
	require.NoError(t, err)
	public, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	authorized, err := ssh.NewPublicKey(public)
	require.NoError(t, err)
	name, password, passwordFile := "leak"+strings.ToLower(rand.Text()[:8]), awkwardPassword(), filepath.Join(t.TempDir(), "password")
	writeFile(t, filepath.Join(home, ".ssh", "authorized_keys"), string(ssh.MarshalAuthorizedKey(authorized)))
	writeFile(t, passwordFile, name+":"+password+"\n")

	asRoot := func(commands string) string {
		accounts.Lock()
		defer accounts.Unlock()
		return lab.Root(t, commands)
	}
	t.Cleanup(func() { asRoot(fmt.Sprintf("rm -rf %s /etc/sudoers.d/%s; userdel -f %[2]s", home, name)) })
	var uid, gid int
	_, err = fmt.Sscan(asRoot(fmt.Sprintf(`useradd -M -d %s -s /bin/bash %s; chpasswd <%s
		printf '%%s\n' '%[2]s ALL=(ALL) ALL' 'Defaults:%[2]s %[4]s' >/etc/sudoers.d/%[2]s; id -u %[2]s; id -g %[2]s`, home, name, passwordFile, sudoDefaults)), &uid, &gid)
	require.NoError(t, err)

	s := site{
		link: lab.Config(t, lab.Host{Account: name, Port: port}), signIn: targethost.SignIn{Keys: make([]targethost.Key, 1)},
		key: key, lockKey: true, home: home, hasSudo: true, uid: uid, gid: gid,
		processes: func(file string) string { return lab.Root(t, "cat /proc/[0-9]*/"+file+" || true") }, // some end meanwhile
	}
	s.signIn.SudoPassword = mask.NewSecret(s.signIn.SudoPassword.Name, password)
	s.own(t)
	return s
}
