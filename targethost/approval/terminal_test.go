package approval_test

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/approval"
)

// A person sits at a terminal, inside a synctest bubble.
type person struct {
	*approval.Terminal
	t        *testing.T
	keyboard *io.PipeWriter
	screen   chan string
}

func newPerson(t *testing.T) *person {
	t.Helper()
	in, keyboard := io.Pipe()
	t.Cleanup(func() { in.Close() })
	p := &person{t: t, keyboard: keyboard, screen: make(chan string, 100)}
	p.Terminal = approval.NewTerminal(in, p)
	return p
}

func (p *person) Write(text []byte) (int, error) {
	p.screen <- string(text)
	return len(text), nil
}

func (p *person) sees(text string) { require.Contains(p.t, <-p.screen, text) }

func (p *person) types(text string) {
	_, err := io.WriteString(p.keyboard, text)
	require.NoError(p.t, err)
	synctest.Wait()
}

func TestTerminalAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPerson(t)
		for line, allowed := range map[string]bool{"y\n": true, " YES\r\n": true, "n\n": false, "\n": false, "yes please\nyolo\nno\n": false} {
			result := decide(t.Context(), p, "web")
			for !strings.Contains(<-p.screen, request("web").String()) {
				continue
			}
			p.types(line)
			assert.Equal(t, approval.Decision{Allowed: allowed, By: "terminal"}, <-result, line)
		}
	})
}

func TestTerminalTakesTheReasonForADenial(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPerson(t)
		for _, line := range []string{"N  Too risky\n", "no 2 Too risky\n"} {
			result := decide(t.Context(), p, "web")
			p.sees("on web?")
			p.types(line)
			assert.Equal(t, approval.Decision{By: "terminal", Reason: "Too risky"}, <-result, line)
		}
	})
}

func TestTerminalAsksOneAtATimeAndDropsSpareAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPerson(t)
		first, second := decide(t.Context(), p, "web"), decide(t.Context(), p, "db")
		p.types("y\n")
		p.sees("on web?")
		assert.Empty(t, first)
		p.types("y\ny\n")
		assert.True(t, (<-first).Allowed)
		p.sees("on db?")
		p.types("n\n")
		assert.Equal(t, approval.Decision{By: "terminal"}, <-second)
	})
}

func TestLateAnswerNeverAnswersTheNextQuestion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPerson(t)
		assert.Contains(t, (<-decide(t.Context(), p, "web")).Reason, "no answer")
		p.sees("on web?")
		p.sees("Request 1 got no answer")

		next := decide(t.Context(), p, "db")
		p.sees(`Type "y 2" or "n 2"`)
		for _, late := range []string{"y\n", "n\n", "y 1\n"} {
			p.types(late)
			p.sees("on db?")
			assert.Empty(t, next)
		}
		p.types("y 2\n")
		assert.True(t, (<-next).Allowed)

		decide(t.Context(), p, "web")
		p.sees("[y/N]")
	})
}

func TestTerminalWithoutAPersonDenies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		decision := <-decide(t.Context(), approval.NewTerminal(strings.NewReader("y\n"), io.Discard), "web")
		assert.False(t, decision.Allowed)
		assert.Contains(t, decision.Reason, "no more input")
	})
}
