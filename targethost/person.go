package targethost

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hostlink-sdk/hostlink/internal/ssh/handshake"
	"github.com/hostlink-sdk/hostlink/mask"
)

const maxOverheard = 8 << 10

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

// Attend connects now, if the link is down and signing in may take its [Person]. What
// they answer is then among the [Link.Secrets] before anything is sent.
func (l *Link) Attend(ctx context.Context) error {
	for hop := l; hop != nil; hop = hop.dialer.jump {
		if info := hop.Info(); hop.config.Person != nil && (info.NeedsPerson || info.Method == "") {
			return l.pool.Connect(ctx)
		}
	}
	return nil
}

// Answered counts the answers among the [Link.Secrets], to tell when there are new ones.
func (l *Link) Answered() (count int) {
	for hop := l; hop != nil; hop = hop.dialer.jump {
		count += len(hop.dialer.person.answered())
	}
	return count
}

// An attendant is a link's person. It keeps their answers for masking, and spares
// them the same banner at each reconnect.
type attendant struct {
	Person
	overheard atomic.Int64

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

// overhear shows what a ProxyCommand prints, such as a link to sign in at, up to a limit.
func (a *attendant) overhear(text string) {
	if a.Person != nil && a.overheard.Add(int64(len(text))) <= maxOverheard {
		a.Show(handshake.Lines(text))
	}
}

func (a *attendant) answered() []mask.Secret {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.answers
}

func (a *attendant) secrets(id string) (secrets []mask.Secret) {
	for _, answer := range a.answered() {
		secrets = append(secrets, mask.NewSecret(id+".answer", answer.Reveal()))
	}
	return secrets
}
