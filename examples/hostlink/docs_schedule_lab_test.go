//go:build lab && linux

package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/manual"
)

func (c *computer) startingPage(t *testing.T) {
	r := c.follow(t, "docs/starting.md")
	r.Shell("hostlink hostkey accept box.example.com --host-fingerprint SHA256:...")
	assert.Contains(t, r.Shell(r.Step("uptime")), "load average")
	assert.Contains(t, r.Shell(r.Step("signin save")), "admin@box.example.com:22")
	assert.NotContains(t, r.Shell("hostlink signin list"), "box.example.com")

	schedule := r.Step("schedule create")
	assert.Contains(t, r.Shell(schedule), "Mounted on")
	assert.NotContains(t, r.Shell("hostlink schedule list"), "nightly")

	create, _, _ := strings.Cut(schedule, "\n")
	r.Shell(create + `
		cat >bin/nightly-agent <<-'END'
		#!/bin/sh
		~/bin/agent host_run '{"command": "echo night $((6*7))"}' >~/nightly
		END
		chmod +x bin/nightly-agent`)
	c.byCron(t, r)
	c.bySystemd(t, r)
}

// byCron has the real cron run the line, at its own start in place of the line's time.
func (c *computer) byCron(t *testing.T, r *manual.Reader) {
	t.Helper()
	line, root := r.Step("* * *"), c.root(t)
	for _, table := range []string{line, "@reboot " + strings.SplitN(line, " ", 6)[5]} {
		root.Keyboard = strings.NewReader(table)
		root.Shell("crontab -u ada -")
	}
	root.Background("trap 'kill $!; wait; exit 0' TERM; cron -f & wait")
	r.Await("grep 'night 42' nightly && hostlink receipt verify .config/hostlink/runs/* && rm nightly")
}

// bySystemd has systemd check and enable the units. Its manager would need control
// groups, so the test starts the service's command, with the manager's environment.
func (c *computer) bySystemd(t *testing.T, r *manual.Reader) {
	t.Helper()
	r.Shell("mkdir -p .config/systemd/user")
	service := r.Step("# nightly.service")
	for name, unit := range map[string]string{"nightly.service": service, "nightly.timer": r.Step("# nightly.timer")} {
		require.NoError(t, os.WriteFile(r.Dir+"/.config/systemd/user/"+name, []byte(unit), 0o644))
	}
	assert.Empty(t, r.Shell("systemd-analyze --user verify nightly.service nightly.timer"), "an unknown key is only a warning")
	r.Shell("SYSTEMD_OFFLINE=1 systemctl --user enable nightly.timer; test -L .config/systemd/user/timers.target.wants/nightly.timer")

	command := regexp.MustCompile(`(?m)^ExecStart=(.*)`).FindStringSubmatch(service)
	require.NotNil(t, command)
	assert.Contains(t, r.Shell(`env -i HOME="$HOME" PATH=/usr/bin XDG_RUNTIME_DIR="$XDG_RUNTIME_DIR" `+
		strings.ReplaceAll(command[1], "%h", r.Dir)+"; cat nightly"), "night 42")
}
