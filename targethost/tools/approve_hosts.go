package tools

import (
	"context"
	"maps"
	"strings"

	"github.com/hostlink-sdk/hostlink/targethost/approval"
)

// asking is the classes that wait, as [Set.SetAsk] last gave them.
type asking struct {
	all    approval.Classes
	byHost map[string]approval.Classes
}

// SetAsk takes the place of Approval.Ask and AskByHost in the set's [Config], from the
// next call on. A call that waits goes on waiting.
func (s *Set) SetAsk(all approval.Classes, byHost map[string]approval.Classes) {
	s.asking.Store(&asking{all, maps.Clone(byHost)})
}

// asks returns the classes that wait on a host.
func (s *Set) asks(host string) approval.Classes {
	asking := s.asking.Load()
	return approval.Policy{Ask: asking.all}.For(host, asking.byHost).Ask
}

// addressed returns the request with all that binds an answer: the run, the hosts and their pins.
func (s *Set) addressed(request approval.Request, hosts ...string) approval.Request {
	pins := make([]string, len(hosts))
	for i, id := range hosts {
		if pin := s.host(id).Pin; pin != nil {
			pins[i] = pin()
		}
	}
	request.Run, request.RunKey, request.Host = s.config.Name, s.runKey, strings.Join(hosts, ",")
	request.Pin = strings.TrimRight(strings.Join(pins, ","), ",")
	return request
}

// vouch lets the call's host ask a person for what its link needs.
func (c *Call) vouch(ctx context.Context) error {
	if c.host.Vouch == nil {
		return nil
	}
	return c.host.Vouch(ctx, func(request approval.Request) (bool, error) {
		decision, err := c.ask(ctx, c.set.addressed(request, c.host.ID))
		if isPending(err) {
			return false, err
		}
		return decision.Allowed, nil
	})
}
