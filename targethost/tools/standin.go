package tools

import (
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/mask"
)

// A StandIn is a secret, such as a database password, that an agent can use
// without seeing it. The agent writes [StandIn.Text] in a command's env or stdin
// or in a file's content. A bound host gets the value, which is masked on the
// way back; a call that would take it to another host fails with [ErrSecretLeak].
type StandIn struct {
	// Secret needs a name of letters, digits, "-" and "_", and a value that is
	// long enough to mask and is no host's sign-in.
	Secret mask.Secret
	// Hosts are the ids of the hosts that may receive it. With none, none may.
	Hosts []string
}

// Text returns what the agent writes: "[secret:NAME]".
func (s StandIn) Text() string { return standInStart + s.Secret.Name + "]" }

const (
	standInStart = "[secret:"
	nameChars    = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
)

func (s *Set) checkStandIns() error {
	for i, standIn := range s.config.StandIns {
		name := standIn.Secret.Name
		switch {
		case name == "" || strings.Trim(name, nameChars) != "":
			return ErrBadArguments.Errorf("stand-in secret number %d has no usable name", i+1).
				Next(`Name it with letters, digits, "-" and "_"`)
		case slices.ContainsFunc(s.config.StandIns[:i], func(other StandIn) bool { return other.Secret.Name == name }):
			return ErrBadArguments.Errorf("two stand-in secrets are named %s", name).
				Next("Give each a name of its own")
		case !standIn.Secret.Maskable():
			return ErrBadArguments.Errorf("the stand-in secret %s is too short to mask", name).
				Next("Use a value of 6 characters or more")
		}
	}
	return nil
}

// screenStandIns lets a stand-in stand only in a payload, and only for a host that
// is bound to it.
func (c *Call) screenStandIns(text string, payload bool) error {
	for _, standIn := range c.set.config.StandIns {
		name, bound := standIn.Secret.Name, slices.Contains(standIn.Hosts, c.host.ID)
		switch times := strings.Count(text, standIn.Text()); {
		case !bound && (times > 0 || strings.Contains(text, standIn.Secret.Reveal())):
			c.entry.Network, c.entry.StandIns = string(Leak), []string{name}
			return ErrSecretLeak.
				Errorf("the secret %s is not bound to the host %s, so nothing was sent", name, c.host.ID).
				Next("Use it only where host_list shows it")
		case times > 0 && !payload:
			return ErrBadArguments.
				Errorf("%s works only in env, stdin and a file's content; "+
					"a command line is open to every user of the server", standIn.Text()).
				Next("Put it in env, and name that variable in the command")
		case times > 0:
			if err := c.willInject(standIn.Text(), standIn.Secret, times); err != nil {
				return err
			}
		}
	}
	if payload {
		return c.refuseMisspelt(text)
	}
	return nil
}

// refuseMisspelt keeps what looks like a stand-in, and is none, from becoming a
// password itself.
func (c *Call) refuseMisspelt(text string) error {
	for {
		_, rest, found := strings.Cut(text, standInStart)
		if !found {
			return nil
		}
		text = strings.TrimLeft(rest, nameChars)
		name := rest[:len(rest)-len(text)]
		if name != "" && strings.HasPrefix(text, "]") && !slices.Contains(c.entry.StandIns, name) {
			return ErrBadArguments.Errorf("this run has no stand-in secret named %s, so nothing was sent", name).
				Next("Use one that host_list shows")
		}
	}
}
