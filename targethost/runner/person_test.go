package runner_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/linkevent"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
)

type alwaysAnswers string

func (a alwaysAnswers) Answer(context.Context, string) (string, error) { return string(a), nil }
func (alwaysAnswers) Show([]string)                                    {}

func TestAnAnswerIsMaskedInTheCallThatLedToItsQuestion(t *testing.T) {
	t.Parallel()
	const pin = "7302-pin-9914"
	server := hosttest.Serve(t, hosttest.Options{Code: pin})
	require.NoError(t, os.WriteFile(filepath.Join(server.Dir(), "auth.log"), []byte("got "+pin), 0o600))
	link := server.Config()
	link.Person = alwaysAnswers(pin)
	run, err := runner.Start(t.Context(), runner.Config{
		Dir: t.TempDir(), Lazy: true, Answers: intake.Answers{{ID: "box", Link: link}},
	})
	require.NoError(t, err)
	defer run.Close()
	result, err := run.Tools().Call(t.Context(), "host_run", json.RawMessage(`{"command": "cat auth.log"}`))
	require.NoError(t, err)
	assert.Contains(t, string(result), "got [masked:box.answer]")
}

// answersInTurn gives what is sent to it.
type answersInTurn chan string

func (a answersInTurn) Answer(context.Context, string) (string, error) { return <-a, nil }
func (answersInTurn) Show([]string)                                    {}

func TestAnAnswerIsMaskedInAnUndoThatReconnects(t *testing.T) {
	t.Parallel()
	const pin, mistyped = "7302-pin-9914", "another-servers-pin"
	server := hosttest.Serve(t, hosttest.Options{Code: pin})
	require.NoError(t, os.WriteFile(filepath.Join(server.Dir(), "conf"), []byte(mistyped+"\n"), 0o600))
	link, person, lost := server.Config(), make(answersInTurn, 3), make(chan struct{}, 2)
	for _, answer := range []string{pin, mistyped, pin} {
		person <- answer
	}
	link.Person, link.Observe = person, func(event linkevent.Event) {
		if event.Kind == linkevent.Lost {
			lost <- struct{}{}
		}
	}
	run, err := runner.Start(t.Context(), runner.Config{Dir: t.TempDir(), Answers: intake.Answers{{ID: "box", Link: link}}})
	require.NoError(t, err)
	defer run.Close()
	_, err = run.Tools().Call(t.Context(), "host_write", json.RawMessage(`{"path": "conf", "content": "new\n"}`))
	require.NoError(t, err)

	server.DropConnections()
	<-lost
	result, err := run.Tools().Call(t.Context(), "host_undo", json.RawMessage(`{}`))
	require.NoError(t, err)
	assert.Contains(t, string(result), "+[masked:box.answer]")
}
