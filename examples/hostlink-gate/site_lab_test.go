//go:build lab

package main_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/lab"
)

const (
	port    = 2290               // of the test's own sshd
	private = "/run/observation" // only the lab's server has this /run
)

// A site is a gateway, a connector and a server, worked through shells that share
// one folder and the variables that [keep] names.
type site struct {
	t        *testing.T
	dir      string
	steps    []string // the page's sh blocks that have not run
	keyboard *os.File // every shell's input, where the notifier types each code
}

func newSite(t *testing.T) *site {
	t.Helper()
	s := &site{t: t, dir: t.TempDir()}
	page, err := os.ReadFile("../../docs/observation.md")
	require.NoError(t, err)
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		s.steps = append(s.steps, block[1])
	}
	output, err := exec.CommandContext(t.Context(), "go", "build", "-o", s.dir, ".", "../hostlink", "../hostlinkd").CombinedOutput()
	require.NoError(t, err, "%s", output)
	fifo := filepath.Join(s.dir, "keyboard")
	require.NoError(t, syscall.Mkfifo(fifo, 0o600))
	s.keyboard, err = os.OpenFile(fifo, os.O_RDWR, 0)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.keyboard.Close()) })
	require.NoError(t, os.WriteFile(filepath.Join(s.dir, "notify"), []byte("#!/bin/sh\ncut -d' ' -f2 >keyboard\n"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(s.dir, "variables"), nil, 0o600))

	clean := func() {
		lab.Root(t, "[ ! -f "+private+"/pid ] || kill $(cat "+private+"/pid); userdel -f hostlink-gate || true; rm -rf /etc/hostlink-gate "+private)
	}
	clean()
	t.Cleanup(clean)
	lab.Root(t, fmt.Sprintf(`mkdir -m 755 %[1]s
printf '%%s\n' 'ListenAddress %[2]s:%[3]d' 'HostKey %[4]s/host_ed25519' 'PidFile %[1]s/pid' 'MaxStartups 100' 'Subsystem sftp internal-sftp' >%[1]s/sshd_config`,
		private, lab.Env(t, "LAB_NEAR"), port, lab.Env(t, "LAB")))

	s.background("exec hostlinkd --notify-command notify")
	s.await("hostlink tokens list")
	return s
}

func (s *site) next() string {
	step := s.steps[0]
	s.steps = s.steps[1:]
	return step
}

// keep returns the commands that pass variables on to later shells.
func keep(names ...string) (script string) {
	for _, name := range names {
		script += fmt.Sprintf("echo \"%[1]s='$%[1]s'\" >>variables\n", name)
	}
	return script
}

// local fits a step to the lab, whose server shares /usr and /var with this computer.
func (s *site) local(script string) string {
	return "cd " + s.dir + "; . ./variables\n" + strings.NewReplacer(
		"/usr/local/bin/hostlink-gate setup", private+"/hostlink-gate setup --used "+private+"/used",
		"/usr/local/bin", private,
		"/var/lib/hostlink-gate", private+"/used",
		"/etc/ssh/sshd_config", private+"/sshd_config",
		"/etc/ssh/ssh_host_ed25519_key", lab.Env(s.t, "LAB")+"/host_ed25519",
		"sshd -t && systemctl reload ssh", "/usr/sbin/sshd -f "+private+"/sshd_config",
		"gate_key.pub", "connector/gate_key.pub",
		"web.internal", fmt.Sprintf("%s:%d", lab.Env(s.t, "LAB_NEAR"), port),
	).Replace(script)
}

func (s *site) command(ctx context.Context, script string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "sh", "-ec", s.local(script))
	cmd.Env = append(os.Environ(), "HOME="+s.dir, "HOSTLINK_HOME="+s.dir, "PATH="+s.dir+":"+os.Getenv("PATH"))
	cmd.Stdin, cmd.WaitDelay = s.keyboard, 5*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}

func (s *site) shell(script string) string {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	output, err := s.command(ctx, script).CombinedOutput()
	require.NoError(s.t, err, "%s\n%s", script, output)
	return string(output)
}

// as runs a script with the token that a variable holds.
func (s *site) as(variable, script string) string {
	s.t.Helper()
	return s.shell("export HOSTLINK_GATEWAY_TOKEN=$" + variable + "\n" + script)
}

func (s *site) root(script string) string { return lab.Root(s.t, s.local(script)) }

func (s *site) background(script string) {
	var output strings.Builder
	cmd := s.command(s.t.Context(), script)
	cmd.Stdout, cmd.Stderr = &output, &output
	require.NoError(s.t, cmd.Start())
	s.t.Cleanup(func() {
		_ = cmd.Wait() // its error is the test's ended context
		assert.True(s.t, cmd.ProcessState.Success(), "%s\n%s", script, &output)
	})
}

func (s *site) await(script string) {
	require.Eventually(s.t, func() bool { return s.command(s.t.Context(), script).Run() == nil }, time.Minute, 50*time.Millisecond, script)
}
