package intake

import (
	"cmp"
	"context"
	"errors"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost"
)

// A promptedPerson carries a server's words to a Prompter, under the server's name,
// so that they cannot pass for hostlink's own.
type promptedPerson struct {
	prompter   Prompter
	id, server string
}

// person returns who takes part in the hop's sign-in, or nil.
func (h *hop) person() targethost.Person {
	prompter := cmp.Or(h.desk.SignInPrompter, h.desk.Prompter)
	if prompter == nil {
		return nil
	}
	return promptedPerson{prompter, h.host.id, h.name()}
}

// errAskLater ends a trial that has got as far as a question.
var errAskLater = errors.New("the question is left for the run's own link")

// trialPerson is person for a trial. A code is asked for only where it is not wasted.
func (h *hop) trialPerson() targethost.Person {
	switch person := h.person(); {
	case h.host.keep == mustKeep:
		return absentPerson{person, fault.Unsupported.
			Errorf("%s asks a question at each sign-in, and a schedule's run has nobody to answer", h.name()).
			Next("Use an account that needs no second step")}
	case person != nil && h.host.keep == mayKeep && !h.host.reuse && !h.isJump:
		return absentPerson{person, errAskLater}
	default:
		return person
	}
}

// An absentPerson answers nothing.
type absentPerson struct {
	onlooker targethost.Person // may be nil
	why      error
}

func (p absentPerson) Answer(context.Context, string) (string, error) { return "", p.why }

func (p absentPerson) Show(lines []string) {
	if p.onlooker != nil {
		p.onlooker.Show(lines)
	}
}

func (p promptedPerson) Answer(ctx context.Context, question string) (string, error) {
	return p.prompter.Ask(ctx, Question{
		Topic: TopicChallenge, Host: p.id, Text: p.server + " asks: " + question, Hidden: true,
	})
}

func (p promptedPerson) Show(lines []string) {
	for _, line := range lines {
		p.prompter.Tell(p.server + " says: " + line)
	}
}
