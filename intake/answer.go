package intake

import (
	"context"
	"runtime"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
)

// An Answer is all that a run needs to reach one target host. It prints with
// its secrets redacted.
type Answer struct {
	ID    string            // the host's id in the manifest and the tools
	Typed string            // the server as the person named it, perhaps by an alias
	Link  targethost.Config // ready for targethost.Connect

	// Variables names the environment variables that held this host's secrets.
	Variables []string
	// Files lists hostlink's own folder and the run's key and settings files, which an
	// agent must not reach.
	Files []string
	// Notes say what was done on the server while answering, for the receipt.
	Notes []string
	// Ask holds the classes of call that must wait for a person on this host, whatever
	// the runner asks for. It is how a handoff carries them.
	Ask approval.Classes
	Options

	last *hop // after [Flags.Reuse]
}

// Connect is targethost.Connect for the answer's Link. After [Flags.Reuse] it may
// return a link that is open already. After [Flags.Direct] it may still need the
// desk's Prompter, and must be called only once.
func (a Answer) Connect(ctx context.Context) (*targethost.Link, error) {
	if a.last != nil {
		return a.last.open(ctx, a.Link)
	}
	return targethost.Connect(ctx, a.Link)
}

// Probe is targethost.Probe for the answer's Link. After [Flags.Reuse], the
// connection on which the sign-in was tried answers it, and is closed.
func (a Answer) Probe(ctx context.Context) (targethost.Info, error) {
	if a.last != nil && a.last.trial != nil {
		a.last.trial.close()
		return a.last.trial.link.Info(), nil
	}
	return targethost.Probe(ctx, a.Link)
}

// Answers holds one Answer for each host of a run, in the manifest's order. An
// optional host that was not answered is absent.
type Answers []Answer

// under gives each answer what flags say of the whole run.
func (a Answers) under(flags Flags) Answers {
	for i := range a {
		a[i].Options = flags.Options
		for _, value := range flags.Settings {
			_, path := splitID(value)
			a[i].Files = append(a[i].Files, path)
		}
	}
	return a
}

// Environ returns environ, a list like [os.Environ]'s, as an agent may have it:
// without the variables that held secrets, those that also names, the way to the
// ssh-agent, an operator's token for the gateway, and any other variable with
// the same value as one of these.
func (a Answers) Environ(environ []string, also ...string) []string {
	names := append([]string{"SSH_AUTH_SOCK"}, also...)
	for _, answer := range a {
		names = append(names, answer.Variables...)
	}
	return withoutSecrets(environ, names)
}

// withoutSecrets drops the named variables, the gateway's token, and any with the same value.
func withoutSecrets(environ, names []string) []string {
	names = append(slices.Clip(names), "HOSTLINK_GATEWAY_TOKEN")
	isNamed := func(name string) bool {
		return slices.ContainsFunc(names, func(named string) bool {
			return named == name || runtime.GOOS == "windows" && strings.EqualFold(named, name)
		})
	}
	secret := map[string]bool{}
	for _, entry := range environ {
		if name, value, _ := strings.Cut(entry, "="); isNamed(name) {
			secret[value] = mask.NewSecret("", value).Maskable() // a short value is too likely a coincidence
		}
	}
	return slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return isNamed(name) || secret[value]
	})
}
