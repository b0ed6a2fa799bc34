package intake

import (
	"context"

	"github.com/hostlink-sdk/hostlink/knownhosts"
)

// A Prompter puts questions to a person. Package intake/tty has one for a
// terminal; a desktop app implements it with dialogs.
type Prompter interface {
	// Ask returns the reply, which is empty if the person just confirmed. It
	// must return when ctx ends. An error ends the intake.
	Ask(ctx context.Context, question Question) (string, error)
	// Tell shows a line that needs no reply, such as why a question comes again.
	Tell(text string)
}

// A Topic says what a [Question] is about, so that an app can pick its dialog.
type Topic string

// The topics. TopicHostKey and TopicSave take "yes" for yes.
const (
	TopicServer       Topic = "server"
	TopicHostKey      Topic = "host_key"
	TopicMethod       Topic = "method"
	TopicKeyFile      Topic = "key_file"
	TopicPassphrase   Topic = "passphrase"
	TopicPassword     Topic = "password"
	TopicSudoPassword Topic = "sudo_password"
	TopicSave         Topic = "save"
	// TopicChallenge is a server's own question, such as for a one-time code. It
	// comes whenever the link signs in, so also in the middle of a run.
	TopicChallenge Topic = "challenge"
)

// A Question is one thing that a person is asked.
type Question struct {
	Topic   Topic
	Host    string           // the id of the target host that it concerns
	Text    string           // may quote a manifest or a server, so show it as plain text
	Choices []string         // replies to offer; none means free text
	Default string           // what an empty reply stands for, if anything
	Hidden  bool             // the reply is a secret, and must not be shown
	HostKey knownhosts.Offer // set for TopicHostKey alone
}
