package handshake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/sshkey"
	"github.com/hostlink-sdk/hostlink/mask"
)

// ErrNothingToOffer is found in a failure where the server takes none of the credentials' kinds.
var ErrNothingToOffer = errors.New("nothing was offered")

// Credentials are what may be offered to a server, in this order.
type Credentials struct {
	Signers     []ssh.Signer
	AgentSocket string
	AgentKeys   []ssh.PublicKey // the only ones of the agent to offer, in order; empty means all
	Password    mask.Secret
	Guard       *PasswordGuard // of Password; nil means that no other connection uses it
	Person      Person         // answers the other questions; nil means that there is nobody
}

func (c Credentials) masker(user string, answers ...string) *mask.Masker {
	secrets := []mask.Secret{c.Password}
	for _, answer := range answers {
		secrets = append(secrets, mask.NewSecret("answer", answer))
	}
	return mask.NewForSignIn([]string{user}, secrets...)
}

// offers picks each next step of one sign-in.
type offers struct {
	Credentials
	ctx   context.Context
	user  string
	clock *clock
	weak  ssh.Algorithms

	keys     []keyOffer
	agentErr error

	current string   // the method that awaits the server's answer
	passed  []string // the methods that the server took as a part
	tried   []string
	refusal error // to go on

	passwordSent   bool
	passwordPassed bool // the server took it as a part
	needsTouch     bool
	signature      string // the algorithm of the last RSA signature
	withheldSHA1   bool

	rounds        int  // of keyboard-interactive
	asked         bool // a person, whether or not they answered
	answers       []string
	shownBytes    int
	noneRefused   bool
	bannerPending bool   // a banner came, and no verdict on "none" yet
	pushed        bool   // a later step took no password and had only a message, as for a push to a phone
	resumeClock   func() // set while the server may be waiting for the person
}

// secrets hides the password and the answers, which a server may repeat in what it says.
func (o *offers) secrets() *mask.Masker { return o.masker(o.user, o.answers...) }

func (o *offers) redact(err error) error {
	if text := o.secrets().String(err.Error()); text != err.Error() {
		return errors.New(text)
	}
	return err
}

type keyOffer struct {
	signer ssh.Signer
	method string
}

func newOffers(ctx context.Context, request Request, clock *clock) *offers {
	o := &offers{
		Credentials: request.Credentials, ctx: ctx, user: request.User, clock: clock, weak: Weak(request.Weak),
	}
	for _, signer := range o.Signers {
		method := "key"
		if _, ok := signer.PublicKey().(*ssh.Certificate); ok {
			method = "certificate"
		}
		o.keys = append(o.keys, keyOffer{signer, method})
	}
	return o
}

// next is the [ssh.ClientConfig.AuthCallback].
func (o *offers) next(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	if o.refusal != nil {
		return nil, o.refusal
	}
	o.endWait()
	o.noneRefused, o.bannerPending = true, false
	if len(state.PartialSuccessMethods) > len(o.passed) {
		o.passed, o.passwordPassed, o.rounds = append(o.passed, o.current), o.passwordSent, 0
	}
	allows := func(method string) bool { return slices.Contains(state.AllowedMethods, method) }
	if allows("publickey") {
		if key, ok := o.nextKey(); ok {
			o.needsTouch = strings.HasPrefix(key.signer.PublicKey().Type(), "sk-")
			return o.offer(key.method, ssh.PublicKeys(o.restrict(key.signer))), nil
		}
	}
	switch {
	case o.hasPassword() && allows("password"):
		if err := o.spendPassword(); err != nil {
			return nil, err
		}
		return o.offer("password", ssh.Password(o.Password.Reveal())), nil
	case allows("keyboard-interactive") && o.mayInteract(allows("password")):
		if o.rounds++; len(o.passed) > 0 { // OpenSSH tells of a push only once it is approved
			o.awaitPerson()
		}
		return o.offer("keyboard-interactive", ssh.KeyboardInteractive(o.answer)), nil
	case allows("password") && len(o.passed) > 0 && !o.passwordSent && o.current != "password":
		answer, err := o.ask("Password:")
		return o.offer("password", ssh.Password(answer)), err
	}
	return nil, o.exhausted(state.AllowedMethods)
}

// mayInteract reports whether a round of keyboard-interactive could lead somewhere.
func (o *offers) mayInteract(takesPassword bool) bool {
	switch {
	case o.passwordInDoubt():
		return false
	case o.rounds > 0: // a person may have mistyped
		return len(o.answers) > 0 && o.rounds < maxRounds
	}
	// After a part has passed, hear the question even with nobody to ask, to report it.
	return o.hasPassword() || len(o.passed) > 0 || o.Person != nil && !takesPassword
}

func (o *offers) hasPassword() bool     { return o.Password.Reveal() != "" && !o.passwordSent }
func (o *offers) passwordInDoubt() bool { return o.passwordSent && !o.passwordPassed }

// spendPassword waits for the turn to send the password.
func (o *offers) spendPassword() error {
	defer o.clock.stop()()
	o.refusal = o.Guard.acquire(o.ctx)
	o.passwordSent = o.refusal == nil
	return o.refusal
}

func (o *offers) offer(name string, method ssh.AuthMethod) ssh.AuthMethod {
	o.current = name
	if !slices.Contains(o.tried, name) {
		o.tried = append(o.tried, name)
	}
	return method
}

func (o *offers) nextKey() (keyOffer, bool) {
	if len(o.keys) == 0 && o.AgentSocket != "" {
		o.agentErr = o.loadAgent()
		o.AgentSocket = ""
	}
	if len(o.keys) == 0 {
		return keyOffer{}, false
	}
	key := o.keys[0]
	o.keys = o.keys[1:]
	return key, true
}

func (o *offers) loadAgent() error {
	signers, err := sshkey.AgentSigners(o.ctx, o.AgentSocket) // the context ends with the handshake
	slices.SortStableFunc(signers, func(a, b ssh.Signer) int { return o.rank(a.PublicKey()) - o.rank(b.PublicKey()) })
	for _, signer := range signers {
		if len(o.AgentKeys) == 0 || o.rank(signer.PublicKey()) >= 0 {
			o.keys = append(o.keys, keyOffer{signer, "ssh-agent"})
		}
	}
	return err
}

// rank returns a key's place in AgentKeys, or -1.
func (o *offers) rank(agentKey ssh.PublicKey) int {
	return slices.IndexFunc(o.AgentKeys, func(key ssh.PublicKey) bool { return sshkey.Same(key, sshkey.Bare(agentKey)) })
}

func (o *offers) exhausted(allowed []string) error {
	wants := o.secrets().String(strings.Join(allowed, ", "))
	if o.agentErr != nil {
		wants += fmt.Sprintf("; the ssh-agent failed: %v", o.agentErr)
	}
	if len(o.tried) == 0 {
		return fault.SignInMissing.Errorf("there is no sign-in for %s that the server takes (it takes %.300s)%w",
			o.user, wants, silent{ErrNothingToOffer}).
			Next("Give a key file or a password, whichever it takes")
	}
	next := "Check the user's name, and the key or the password"
	switch {
	case len(o.answers) > 0:
		next = "Check what was typed: a one-time code works once, and only for a short time"
	case o.withheldSHA1:
		next += `; OpenSSH before 7.2 and Dropbear before 2020 take an RSA key only with ` +
			`"PubkeyAcceptedAlgorithms +ssh-rsa" in ~/.ssh/config`
	}
	refused := slices.DeleteFunc(slices.Clone(o.tried), func(method string) bool {
		return method != o.current && slices.Contains(o.passed, method)
	})
	return fault.SignInFailed.Errorf("the server refused %s for %s (it takes %.300s)%w",
		strings.Join(refused, " and "), o.user, wants, o.spent()).Next("%s", next)
}

// explain returns the error for a handshake that ended with err.
func (o *offers) explain(err error) error {
	_, coded := errors.AsType[*fault.Error](err)
	switch {
	case o.refusal != nil:
		return o.refusal
	case coded || len(o.tried) == 0 || errors.Is(err, io.ErrUnexpectedEOF):
		return err
	}
	return fault.SignInFailed.Errorf("the server hung up on %s for %s: %.300v%w",
		o.current, o.user, o.redact(err), o.spent()).
		Next("Check the user's name, and name the one key or password that it takes")
}

// spent adds nothing to a message, and ErrPasswordSpent to its causes if it applies.
func (o *offers) spent() error {
	if o.passwordInDoubt() {
		return silent{ErrPasswordSpent}
	}
	return silent{}
}

type silent struct{ cause error }

func (silent) Error() string   { return "" }
func (s silent) Unwrap() error { return s.cause }

// accepted lists the methods of a sign-in that succeeded.
func (o *offers) accepted() []string {
	if o.current == "" {
		return []string{"none"}
	}
	return append(o.passed, o.current)
}
