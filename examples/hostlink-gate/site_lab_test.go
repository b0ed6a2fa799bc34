//go:build lab && linux

package main_test

import (
	"bufio"
	"crypto/x509"
	"debug/elf"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/internal/dev/manual"
)

const (
	port    = 2290               // of the test's own sshd
	private = "/run/observation" // only the lab's server has this /run
	listen  = "127.0.0.1:8490"   // the gateway's TLS port, on the lab's own loopback
)

// A site is a gateway, a connector and a server, worked by a reader of the page.
type site struct {
	*manual.Reader
	t        *testing.T
	keyboard *os.File // every shell's input, where each code is typed
	start    string   // the page's command for the gateway
	gateway  *exec.Cmd
}

func newSite(t *testing.T) *site {
	t.Helper()
	s := &site{Reader: manual.Follow(t, "docs/observation.md", t.TempDir()), t: t}
	s.fit()
	install, start, _ := strings.Cut(strings.ReplaceAll(s.Next(), "$ ", ""), "\n")
	s.build(install)
	s.start = strings.TrimSpace(start)
	s.writeCertificate()
	fifo := filepath.Join(s.Dir, "keyboard")
	require.NoError(t, syscall.Mkfifo(fifo, 0o600))
	keyboard, err := os.OpenFile(fifo, os.O_RDWR, 0)
	require.NoError(t, err)
	s.keyboard, s.Keyboard = keyboard, keyboard
	t.Cleanup(func() { assert.NoError(t, s.keyboard.Close()) })

	clean := func() {
		lab.Root(t, "[ ! -f "+private+"/pid ] || kill $(cat "+private+"/pid); userdel -f hostlink-gate || true; rm -rf /etc/hostlink-gate /var/lib/hostlink-gate "+private)
	}
	clean()
	t.Cleanup(clean)
	lab.Root(t, fmt.Sprintf(`mkdir -m 755 %[1]s
printf '%%s\n' 'ListenAddress %[2]s:%[3]d' 'HostKey %[4]s/host_ed25519' 'PidFile %[1]s/pid' 'MaxStartups 100' 'Subsystem sftp internal-sftp' >%[1]s/sshd_config
cp %[1]s/sshd_config %[1]s/first
printf '#!/bin/sh\n[ -f %[1]s/pid ] || exec /usr/sbin/sshd -f %[1]s/sshd_config\n' | install /dev/stdin %[1]s/systemctl`,
		private, lab.Env(t, "LAB_NEAR"), port, lab.Env(t, "LAB")))

	s.startGateway()
	return s
}

// build runs the page's go command, with the caches of this machine's user.
func (s *site) build(install string) {
	checkout, err := filepath.Abs("../..")
	require.NoError(s.t, err)
	s.Shell(fmt.Sprintf("cd %q; export HOME=%q GOBIN=%q\n%s", checkout, os.Getenv("HOME"), s.Dir, install))
	binary, err := elf.Open(filepath.Join(s.Dir, "hostlink-gate"))
	require.NoError(s.t, err)
	defer binary.Close()
	require.Nil(s.t, binary.Section(".interp"), "the gate is not static")
}

func (s *site) writeCertificate() {
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(s.t, err)
	for name, block := range map[string]*pem.Block{
		"cert.pem": {Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}, "key.pem": {Type: "PRIVATE KEY", Bytes: key},
	} {
		require.NoError(s.t, os.WriteFile(filepath.Join(s.Dir, name), pem.EncodeToMemory(block), 0o600))
	}
}

// startGateway runs hostlinkd at a terminal, and types each code that appears there.
func (s *site) startGateway() {
	gateway := s.Command(s.t.Context(), "exec "+s.start+" --listen "+listen+" --tls-cert cert.pem --tls-key key.pem 2>>gateway.log")
	gateway.Stdin = nil
	terminal, err := pty.Start(gateway)
	require.NoError(s.t, err)
	var person sync.WaitGroup
	person.Go(func() {
		for lines := bufio.NewScanner(terminal); lines.Scan(); {
			_, err := fmt.Fprintln(s.keyboard, strings.Fields(lines.Text())[1])
			assert.NoError(s.t, err)
		}
	})
	s.t.Cleanup(func() {
		_ = gateway.Wait() // it was killed, or ends with the test's context
		person.Wait()
		assert.NoError(s.t, terminal.Close())
	})
	s.gateway = gateway
	s.Await("hostlink tokens list")
}

// fit suits the steps to the lab, whose server shares /usr and /var with this computer.
func (s *site) fit() {
	s.Fit = []string{
		"./hostlink-gate install", "PATH=" + private + ":$PATH:/usr/sbin ./hostlink-gate install --sshd-config " + private + "/sshd_config",
		"hostlink connector ", "env HOSTLINK_GATEWAY=https://" + listen + " HOSTLINK_GATEWAY_CA=cert.pem hostlink connector ",
		"web.internal", fmt.Sprintf("%s:%d", lab.Env(s.t, "LAB_NEAR"), port),
	}
}

// as runs a script with the token that a variable holds.
func (s *site) as(variable, script string) string {
	s.t.Helper()
	return s.Shell("export HOSTLINK_GATEWAY_TOKEN=$" + variable + "\n" + script)
}

func (s *site) root(script string) string { return lab.Root(s.t, s.Fitted(script)) }
