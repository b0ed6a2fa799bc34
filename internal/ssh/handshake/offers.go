package handshake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/sshkey"
	"github.com/hostlink-sdk/hostlink/mask"
)

var (
	asksForPassword = regexp.MustCompile(`(?i)passwor[dt]|mot de passe|contraseña|senha|wachtwoord|hasło|пароль|密码|密碼|パスワード|암호`)
	asksForMore     = regexp.MustCompile(`(?i)(^|\s)(new|retype|again|one.time|otp|oath|code|token|neues|nouveau|nueva|nova|nieuw|nowe|новый)([\s:]|$)|^新`) //nolint:misspell // Polish
)

// Credentials are what may be offered to a server, in this order.
type Credentials struct {
	Signers     []ssh.Signer
	AgentSocket string
	AgentKeys   []ssh.PublicKey // the only ones of the agent to offer, in order; empty means all
	Password    mask.Secret
	Guard       *PasswordGuard // of Password; nil means that no other connection uses it
}

func (c Credentials) masker(user string) *mask.Masker {
	return mask.NewForSignIn([]string{user}, c.Password)
}

// redact guards against a server that repeats the password in what it says.
func (c Credentials) redact(user string, err error) error {
	if text := c.masker(user).String(err.Error()); text != err.Error() {
		return errors.New(text)
	}
	return err
}

// offers picks each next step of one sign-in.
type offers struct {
	Credentials
	ctx          context.Context
	user         string
	takePassword func(context.Context) error // waits for the turn to send it

	keys     []keyOffer
	agentErr error

	current      string   // the method that awaits the server's answer
	passed       []string // the methods that the server took as a part
	tried        []string
	passwordSent bool
	interacted   bool
	needsTouch   bool
	refusal      error // to send the password
}

type keyOffer struct {
	signer ssh.Signer
	method string
}

func newOffers(ctx context.Context, credentials Credentials, user string, takePassword func(context.Context) error) *offers {
	o := &offers{Credentials: credentials, ctx: ctx, user: user, takePassword: takePassword}
	for _, signer := range credentials.Signers {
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
	if len(state.PartialSuccessMethods) > len(o.passed) {
		o.passed = append(o.passed, o.current)
	}
	allows := func(method string) bool { return slices.Contains(state.AllowedMethods, method) }
	if allows("publickey") {
		if key, ok := o.nextKey(); ok {
			o.needsTouch = strings.HasPrefix(key.signer.PublicKey().Type(), "sk-")
			return o.offer(key.method, ssh.PublicKeys(key.signer)), nil
		}
	}
	hasPassword := o.Password.Reveal() != "" && !o.passwordSent
	switch {
	case hasPassword && allows("password"):
		if err := o.spendPassword(); err != nil {
			return nil, err
		}
		return o.offer("password", ssh.Password(o.Password.Reveal())), nil
	// After a part has passed, hear the question even with no password, to report it.
	case (hasPassword || len(o.passed) > 0) && allows("keyboard-interactive") && !o.interacted:
		o.interacted = true
		return o.offer("keyboard-interactive", ssh.KeyboardInteractive(o.answer)), nil
	}
	return nil, o.exhausted(state.AllowedMethods)
}

func (o *offers) spendPassword() error {
	o.refusal = o.takePassword(o.ctx)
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

// answer gives the password to the first hidden question that asks for it, and
// to no other.
func (o *offers) answer(_, _ string, questions []string, echoes []bool) ([]string, error) {
	if len(questions) == 0 {
		return nil, nil
	}
	question := strings.Join(questions, " ")
	if len(questions) == 1 && !echoes[0] && o.Password.Reveal() != "" && !o.passwordSent &&
		asksForPassword.MatchString(question) && !asksForMore.MatchString(question) {
		if err := o.spendPassword(); err != nil {
			return nil, err
		}
		return []string{o.Password.Reveal()}, nil
	}
	o.refusal = fault.SignInFailed.Errorf("the server asks %.200q, which the sign-in does not answer%w",
		o.masker(o.user).String(strings.TrimSpace(question)), o.spent()).
		Next("Sign in once with ssh to settle it, or use a key that needs no second step")
	return nil, o.refusal
}

func (o *offers) exhausted(allowed []string) error {
	wants := o.masker(o.user).String(strings.Join(allowed, ", "))
	if o.agentErr != nil {
		wants += fmt.Sprintf("; the ssh-agent failed: %v", o.agentErr)
	}
	if len(o.tried) == 0 {
		return fault.SignInMissing.Errorf("there is no sign-in for %s that the server takes (it takes %.300s)", o.user, wants).
			Next("Give a key file or a password, whichever it takes")
	}
	return fault.SignInFailed.Errorf("the server refused %s for %s (it takes %.300s)%w",
		strings.Join(o.tried, " and "), o.user, wants, o.spent()).
		Next("Check the user's name, and the key or the password")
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
	return fault.SignInFailed.Errorf("the server hung up on %s for %s: %.300v%w", o.current, o.user, o.redact(o.user, err), o.spent()).
		Next("Check the user's name, and name the one key or password that it takes")
}

// spent adds nothing to a message, and ErrPasswordSpent to its causes if it applies.
func (o *offers) spent() error {
	if o.passwordSent {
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
