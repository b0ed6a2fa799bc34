package connector

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/service/relay"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

// A Finding is the doctor's word on one target.
type Finding struct {
	Target  string `json:"target"`
	Ready   bool   `json:"ready"`
	Message string `json:"message"` // what is missing and what to do; it may name the server
}

// Doctor checks the whole way to each target: the broker, the identity, the clocks,
// the host key, the sign-in, the forced gate and its authority. It sends the broker
// a signed probe of each gate, which is one half of a target's enrolment.
func (c Connector) Doctor(ctx context.Context) ([]Finding, error) {
	if _, err := c.send(ctx, relay.Message{Verb: relay.Hello}); err != nil {
		return nil, err
	}
	findings := []Finding{}
	for _, name := range slices.Sorted(maps.Keys(c.Targets)) {
		finding := Finding{Target: name, Ready: true, Message: "The gate answers and holds the current authority."}
		if uncovered, err := c.probe(ctx, name); err != nil {
			finding = Finding{Target: name, Message: fault.From(err).Error()}
		} else if len(uncovered) > 0 {
			finding.Message = "The gate answers, but its authority lacks " + strings.Join(uncovered, ", ") +
				". Have an owner fetch a new one, and root apply it."
		}
		findings = append(findings, finding)
	}
	return findings, nil
}

// probe returns the operations that the policy allows and the gate does not.
func (c Connector) probe(ctx context.Context, name string) (uncovered []string, err error) {
	answer, held, err := c.visit(ctx, name)
	switch {
	case err != nil:
		return nil, err
	case !answer.Enabled:
		return nil, observe.ErrTargetDisabled.Errorf("the gate answers, but the target's state is %s", answer.State).
			Next("Have an owner confirm the host key, as read on the server, and run the doctor again")
	case held != answer.Authority:
		return nil, grant.ErrAuthority.Errorf("the gate does not hold the target's current authority").
			Next("Have an owner fetch it, and root apply it")
	}
	return answer.Uncovered, nil
}

// visit carries a verification grant. It returns the broker's word on the report,
// and the number of the authority that the gate holds.
func (c Connector) visit(ctx context.Context, name string) (answer relay.Reply, held uint64, err error) {
	if answer, err = c.send(ctx, relay.Message{Verb: relay.Verify, Target: name}); err != nil {
		return answer, 0, err
	}
	if answer.Job == nil {
		return answer, 0, errNoGrant()
	}
	rep, held, failed := c.carry(ctx, *answer.Job)
	answer, err = c.send(ctx, relay.Message{Verb: relay.Probe, Report: rep})
	return answer, held, cmp.Or(failed, err)
}
