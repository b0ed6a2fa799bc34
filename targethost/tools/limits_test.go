package tools_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

func TestCallsUnderWayShareARoom(t *testing.T) {
	for name, fill := range map[string]struct{ calls, size int }{"many": {128, 1}, "large": {2, tools.MaxArguments - 100}} {
		t.Run(name, func(t *testing.T) {
			waiting, release := make(chan struct{}, fill.calls+1), make(chan struct{})
			r := newRun(t, setup{config: func(c *tools.Config) {
				c.Gate = func(context.Context, string) (tools.Decision, error) {
					waiting <- struct{}{}
					<-release
					return "", tools.ErrUnknownHost
				}
			}})
			padded := []byte(`{"command":"true"}` + strings.Repeat(" ", fill.size))
			var calls sync.WaitGroup
			for range fill.calls {
				calls.Go(func() { _, _ = r.Call(t.Context(), "host_run", padded) })
				<-waiting
			}
			r.fails("busy", "host_run", object{"command": "one too many"})
			r.fails("busy", "host_write", object{"path": "f", "content": strings.Repeat("x", 1<<20)})
			log := r.log("server")
			close(release)
			calls.Wait()

			require.Len(t, log, 2)
			assert.Equal(t, []string{"one too many", "busy", "busy"}, []string{log[0].Command, log[0].Error, log[1].Error})
			r.call("host_list", nil)
		})
	}
}

func TestSmallPartsAreLimitedToo(t *testing.T) {
	r := newRun(t, setup{})
	env := object{}
	for n := range 10_001 {
		env[fmt.Sprint("V", n)] = ""
	}
	r.fails("too_large", "host_run", object{"command": "true", "env": env})
	assert.Equal(t, "30000", strings.TrimSpace(r.call("host_run", object{"command": "wc -c", "stdin": strings.Repeat(`\",`, 10_000)})["stdout"].(string)))

	r.fails("too_large", "host_shell_read", object{"shell": "x", "wait_for": strings.Repeat(".{0,1000}", 2)})
	r.fails("not_found", "host_shell_read", object{"shell": "x", "wait_for": ".{0,1000}"})
}

func TestOnlyContentMayBeLong(t *testing.T) {
	r := newRun(t, setup{})
	long := strings.Repeat("'", 64<<10)
	assert.Contains(t, r.fails("bad_arguments", "host_run", object{"command": "true", "cwd": long}), "cwd takes more than 64 KiB")
	assert.Contains(t, r.fails("bad_arguments", "host_read", object{"path_base64": long}), "path takes more than 64 KiB")
	assert.NotContains(t, r.fails("bad_arguments", "host_list", object{long + "'": 1}), "'")
	assert.Equal(t, "true", r.log("server")[0].Command)

	r.call("host_run", object{"command": `printf %s "` + long + "\n" + `$V" >f`, "env": object{"V": long + "\n"}})
	assert.EqualValues(t, 1, r.call("host_edit", object{"path": "f", "old": long + "\n" + long + "\n", "new": long})["replaced"])
}

func TestStandInsCannotMultiplyACall(t *testing.T) {
	r := newRun(t, setup{config: func(c *tools.Config) {
		c.StandIns = []tools.StandIn{{Secret: mask.NewSecret("k", strings.Repeat("0123456789abcdef", 16)), Hosts: []string{"server"}}}
	}})
	half := strings.Repeat("[secret:k]", tools.MaxArguments/256/2)
	r.fails("too_large", "host_run", object{"command": "wc -c", "stdin": half, "env": object{"A": half, "B": "[secret:k]"}})
	assert.Contains(t, r.call("host_run", object{"command": "wc -c", "stdin": half})["stdout"], fmt.Sprint(tools.MaxArguments/2))
}

func TestALogLineKeepsTheEndsOfALongText(t *testing.T) {
	r := newRun(t, setup{})
	half := strings.Repeat("-", 1<<19-5)
	r.call("host_list", object{"intent": half + r.password + half + half})
	assert.Regexp(t, `^\[mask \[\d+ bytes left out\] $`, strings.Trim(r.log("server")[0].Intent, "-"))
}
