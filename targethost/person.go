package targethost

import (
	"context"
	"slices"
	"sync"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/linkevent"
)

// A Person takes part in a sign-in, at the first connection and at each reconnect.
// The texts are the server's, with secrets masked and control characters escaped.
type Person interface {
	// Answer returns the reply to a question, such as a one-time code. It must
	// return when ctx ends, which is after five minutes at most.
	Answer(ctx context.Context, question string) (string, error)
	// Show shows a banner or an instruction, and must not wait. A server that holds
	// back its verdict after a banner is given five minutes.
	Show(lines []string)
}

// CheckSignIn signs in on a new connection and hangs up, to see whether the server
// still lets the account in. The link's own connections, and a jump host's, stay as
// they are. It asks nobody, and fails with [ErrUnsupported] if [Info.NeedsPerson].
func (l *Link) CheckSignIn(ctx context.Context) error {
	if l.Info().NeedsPerson {
		return ErrUnsupported.Errorf("each sign-in to %s takes a person, so none can be tried on the side", l.dialer.address)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.life, cancel)()
	conn, err := l.dial(ctx, false)
	if err != nil {
		return err
	}
	l.observe(linkevent.ExtraConnection, "")
	_ = conn.Close() // it has shown what it was for
	return nil
}

// An attendant is a link's person. It keeps their answers for masking, and spares
// them the same banner at each reconnect.
type attendant struct {
	Person

	mu      sync.Mutex
	answers []mask.Secret
	shown   []string
}

func (a *attendant) Answer(ctx context.Context, question string) (string, error) {
	answer, err := a.Person.Answer(ctx, question)
	// What is too short to mask is a choice from a menu.
	if secret := mask.NewSecret("answer", answer); err == nil && secret.Maskable() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.answers = append(a.answers, secret)
	}
	return answer, err
}

func (a *attendant) Show(lines []string) {
	a.mu.Lock()
	repeated := slices.Equal(a.shown, lines)
	a.shown = lines
	a.mu.Unlock()
	if !repeated {
		a.Person.Show(lines)
	}
}

func (a *attendant) secrets(id string) (secrets []mask.Secret) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, answer := range a.answers {
		secrets = append(secrets, mask.NewSecret(id+".answer", answer.Reveal()))
	}
	return secrets
}
