package intake

import (
	"cmp"
	"context"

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

func (p promptedPerson) Answer(ctx context.Context, question string) (string, error) {
	return p.prompter.Ask(ctx, Question{Topic: TopicChallenge, Host: p.id, Text: p.server + " asks: " + question, Hidden: true})
}

func (p promptedPerson) Show(lines []string) {
	for _, line := range lines {
		p.prompter.Tell(p.server + " says: " + line)
	}
}
