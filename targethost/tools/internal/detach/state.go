package detach

import (
	"errors"
	"slices"
	"strconv"
)

// A Phase says whether a job runs, or how it ended.
type Phase string

// The phases.
const (
	Running  Phase = "running"
	Exited   Phase = "exited"
	Stopped  Phase = "stop"
	TimedOut Phase = "timeout"
	Lost     Phase = "lost" // it left no status: the server restarted, or its supervisor was killed
)

// A State is how a job stands.
type State struct {
	Phase  Phase
	Status int // if it has Exited

	DiskFull  bool // some output could not be written
	ChildLeft bool // the line has ended, but a child of it can still print
	Survivors bool // the stop that was just asked for did not end all of its processes
}

var errGarbled = errors.New("the server's answer about the job is garbled")

// parseState reads the words of a state frame.
func parseState(words []string) (State, error) {
	state := State{
		Phase: Phase(words[0]), DiskFull: slices.Contains(words, "full"),
		ChildLeft: slices.Contains(words, "child"), Survivors: slices.Contains(words, "survivors"),
	}
	if status, err := strconv.Atoi(words[0]); err == nil {
		state.Phase, state.Status = Exited, status
	} else if !slices.Contains([]Phase{Running, Stopped, TimedOut, Lost}, state.Phase) {
		return State{}, errGarbled
	}
	return state, nil
}
