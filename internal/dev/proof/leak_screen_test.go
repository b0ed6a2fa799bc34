//go:build linux

package proof_test

import (
	"encoding/json"
	"strings"

	"github.com/stretchr/testify/require"
)

// lookAtAScreen draws a sample as a full-screen program might: across the margin,
// highlighted in part, scrolled, covered, or with the cursor inside.
func (a *agent) lookAtAScreen() {
	const columns, rows = 200, 50
	sample := a.sample()
	oneLine := !strings.Contains(sample, "\n") && len(sample) < columns
	drawing := pick(a, "", "\x1b[?1049h")
	if oneLine && !strings.Contains(sample, "\x1b") {
		cut := a.rand.IntN(len(sample))
		drawing += strings.Repeat(" ", columns-a.rand.IntN(len(sample)+1)) + sample[:cut] + "\x1b7\x1b[7m" + sample[cut:] +
			"\x1b[m" + pick(a, "", "\x1b8", "\x1b8\x1b[K", "\x1b8[a dialog]")
	} else {
		drawing += sample + "\n" + strings.Repeat("\n", a.rand.IntN(rows))
	}
	a.plant("web", drawing)

	shell := a.call("host_shell_open", args{"host": "web", "command": "cat f", "sudo": a.sudo}).Shell
	var result struct{ Screen string }
	r := a.call("host_shell_read", args{"shell": shell, "screen": true, "wait_for": `\z.`, "wait_seconds": patience.Seconds()})
	require.NoError(a.t, json.Unmarshal(r.raw, &result))
	a.search("a screen", result.Screen)
	a.call("host_shell_close", args{"shell": shell})
}
