package console

import (
	"strconv"

	"github.com/hostlink-sdk/hostlink/receipt"
)

// isJob says that the call's work went on after it, so that an event has the outcome.
func (c callView) isJob() bool { return c.OutputID != "" && c.ExitStatus == nil && c.Stopped == "" }

// jobEnds has what [receipt.JobEnds] gave for each host that a page has needed.
type jobEnds map[string]map[string]receipt.Event

// of returns the end of a call's job, or nil.
func (j jobEnds) of(call callView) (_ *receipt.Event, err error) {
	if !call.isJob() {
		return nil, nil
	}
	if j[call.Host] == nil {
		j[call.Host], err = receipt.JobEnds(call.Run.Dir, call.Host)
	}
	if end, ok := j[call.Host][call.OutputID]; ok {
		return &end, nil
	}
	return nil, err
}

// endWithOutput is [jobEnds.of] for a page of one call.
func endWithOutput(call callView) (*receipt.Event, error) {
	for event, err := range receipt.Events(call.Run.Dir) {
		if err != nil || event.Kind == receipt.JobEnded && event.Host == call.Host && event.OutputID == call.OutputID {
			return &event, err
		}
	}
	return nil, nil
}

func jobStatus(end *receipt.Event) badge {
	switch {
	case end == nil:
		return badge{"job", "info"}
	case end.ExitStatus == nil:
		return badge{"job: cut short", "warn"}
	case *end.ExitStatus != 0:
		return badge{"job: exit " + strconv.Itoa(*end.ExitStatus), "bad"}
	}
	return badge{"job: ok", "good"}
}
