package approval_test

import (
	"bufio"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/approval"
)

func TestRealTerminal(t *testing.T) {
	keyboard, tty, err := pty.Open()
	require.NoError(t, err)
	defer keyboard.Close()
	defer tty.Close()
	defer time.AfterFunc(time.Minute, func() { _, _ = keyboard.Close(), tty.Close() }).Stop() // ends a test that hangs
	terminal, screen := approval.NewTerminal(tty, tty), bufio.NewReader(keyboard)
	typesThenSees := func(keys, text string) {
		_, err := io.WriteString(keyboard, keys)
		for seen := ""; !strings.HasSuffix(seen, text); {
			require.NoError(t, err, seen)
			var more string
			more, err = screen.ReadString(text[len(text)-1])
			seen += more
		}
	}
	answer := func(keys string) approval.Decision {
		decision := make(chan approval.Decision, 1)
		go func() {
			got, _ := approval.Policy{Ask: approval.AskAll, Approver: terminal}.Decide(t.Context(), request("web"))
			decision <- got
		}()
		typesThenSees("", "[y/N]")
		_, err := io.WriteString(keyboard, keys)
		require.NoError(t, err)
		return <-decision
	}

	typesThenSees("y", "y")
	assert.Equal(t, approval.Decision{By: "terminal"}, answer("\r"), "a key pressed before the question is no answer")
	assert.True(t, answer("y\r").Allowed)
	assert.Equal(t, approval.Decision{By: "terminal"}, answer("\x04"), "Ctrl-D denies one call")
	assert.True(t, answer("y\r").Allowed)
}
