package sshconfig

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyAPlainSSHCommandIsAJumpHost(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"ssh -W box:22 gate":                      "gate",
		"ssh gate -W box:22":                      "gate",
		"/usr/bin/ssh -q -W '[box]:22' me@gate":   "me@gate",
		`ssh.exe -qW "box:22" -l me -p 2200 gate`: "me@gate:2200",
		"ssh -Wbox:22 -lme -p2200 2001:db8::1":    "me@[2001:db8::1]:2200",

		"ssh -W other:22 gate":           "",
		"ssh -W box:23 gate":             "",
		"ssh -W box:22":                  "",
		"ssh -W box:22 -i key gate":      "",
		"ssh -W box:22 -A gate":          "",
		"ssh -W box:22 -oProxyJump=x g":  "",
		"ssh -W box:22 gate 2>/dev/null": "",
		"ssh -W box:22 $GATE":            "",
		"ssh -W box:22 a,b":              "",
		"ssh -W box:22 -l me you@gate":   "",
		"ssh gate nc box 22":             "",
		"autossh -W box:22 gate":         "",
		"true;/bin/ssh -W box:22 gate":   "",
	} {
		jump, ok := asJump(line, "box", "22")
		assert.Equal(t, want, jump, line)
		assert.Equal(t, want != "", ok, line)
	}
}

func TestTextStaysTextInAProxyCommand(t *testing.T) {
	t.Parallel()
	line, err := proxyCommand("x %h:%p 100%% %r", map[string]string{"%h": "i-0a.test", "%p": "22", "%%": "%", "%r": "a@b"})
	require.NoError(t, err)
	assert.Equal(t, "x i-0a.test:22 100% a@b", line)
	for _, value := range []string{"$(id)", "`id`", "a;b", "a b", "a\nb", "-oX", "a'b", `a\b`, "*", "~a", "%PATH%", "a&b", ""} {
		_, err := proxyCommand("nc %h", map[string]string{"%h": value})
		require.ErrorContains(t, err, "shell", value)
	}
}
