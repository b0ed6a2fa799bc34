package intake

import (
	"cmp"
	"context"
	"errors"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/handshake"
	"github.com/hostlink-sdk/hostlink/targethost"
)

// maxTries is how often a person is asked the same thing.
const maxTries = 3

// keeping says whether the sign-in is wanted for the keychain.
type keeping int

const (
	mayKeep     keeping = iota // a run: the person decides
	mustKeep                   // a schedule: an entry that is there will do
	replace                    // a new entry, whatever is there
	keepSecrets                // runs that another program starts: only what no flag can say
)

// hasAgent reports whether the runs that use the sign-in can reach the ssh-agent.
func (k keeping) hasAgent() bool { return k == mayKeep || k == keepSecrets }

// interviewAll returns the last hop of each host that was answered.
func (d Desk) interviewAll(ctx context.Context, hosts []request) ([]*hop, error) {
	var hops []*hop
	for _, host := range hosts {
		last, err := d.interview(ctx, host)
		if err != nil {
			for _, answered := range hops {
				answered.trial.close()
				answered.leaveRoute(false)
			}
			return nil, err
		}
		if last != nil {
			hops = append(hops, last)
		}
	}
	return hops, nil
}

// interview answers one host and returns the last hop of its route, or nil for
// an optional host that stays unanswered.
func (d Desk) interview(ctx context.Context, host request) (*hop, error) {
	asked := host.settings.Host == ""
	if asked {
		server, err := d.askServer(ctx, host)
		if server == "" || err != nil {
			return nil, err
		}
		host.settings.Host = server
	}
	last, err := d.route(ctx, host)
	if err == nil {
		err = last.checkRoute(ctx)
	}
	if err != nil {
		return nil, err
	}
	if err = last.signInJumps(ctx, host); err == nil {
		err = last.signIn(ctx, host, asked)
	}
	if last.leaveRoute(err == nil && host.keep == mayKeep); err != nil {
		return nil, err
	}
	if d.Prompter != nil {
		d.noteRecent(last.typed)
	}
	return last, nil
}

// signInJumps finds the sign-ins of the hops before h. What flags name is for
// the target host alone, and never goes to a jump host. A schedule keeps them
// too, as its runs have no person and no ssh-agent.
func (h *hop) signInJumps(ctx context.Context, host request) error {
	want := request{direct: host.direct && host.keep == mayKeep}
	if host.keep == mustKeep || host.keep == keepSecrets {
		want.keep = host.keep
	}
	for _, jump := range h.before.path() {
		if err := jump.signIn(ctx, want, false); err != nil {
			return err
		}
	}
	return nil
}

// signIn finds the hop's sign-in: the one that is named, else the saved one,
// else the user's own keys, else what the person says. Someone who was asked
// for the server is asked how to sign in, too.
func (h *hop) signIn(ctx context.Context, want request, asked bool) error {
	err := h.findSignIn(ctx, want, asked)
	switch {
	case h.isJump: // see leaveRoute
	case err == nil && want.reuse && (!h.desk.Lazy || h.trial.tookPerson()):
		h.trial.hold()
	default:
		h.trial.close()
	}
	return err
}

func (h *hop) findSignIn(ctx context.Context, want request, asked bool) error {
	named, err := h.desk.readVariables(h.host.id, want.settings)
	if err != nil {
		return err
	}
	if named.keyFile != "" && h.desk.Lazy && want.keep == mayKeep {
		h.link.SignIn = signInFunc(func() (targethost.SignIn, error) { return h.named(named) })
		return nil
	}
	var signIn targethost.SignIn
	switch {
	case named.keyFile != "" || named.password.Reveal() != "":
		if signIn, err = h.named(named); errors.Is(err, fault.SignInMissing) && h.desk.Prompter != nil {
			signIn.Keys[0], err = h.askPassphrase(ctx, signIn.Keys[0])
		}
	case asked:
		return h.askUntilSignedIn(ctx, want, named)
	case h.isSaved() && want.keep != replace:
		signIn, err = h.saved(ctx)
	default:
		signIn, err = h.guess(ctx, want, named)
	}
	if h.desk.Prompter != nil && isAny(err, fault.SignInMissing, fault.SignInFailed, fault.KeychainUnavailable) {
		if h.refusal == nil && (h.isSaved() || !errors.Is(err, fault.SignInMissing)) && want.keep != replace {
			h.desk.Prompter.Tell(err.Error())
		}
		return h.askUntilSignedIn(ctx, want, named)
	}
	if err != nil {
		return err
	}
	signIn.SudoPassword = cmp.Or(named.sudoPassword, signIn.SudoPassword)
	if want.keep != mayKeep {
		if h.trial == nil { // or the guess has just been tried
			if err := h.try(ctx, signIn); err != nil {
				return err
			}
		}
		return h.complete(ctx, want, named, signIn)
	}
	if want.askSudo && signIn.SudoPassword.Reveal() == "" && h.mayAskSudo(signIn) {
		signIn.SudoPassword, err = h.askSudo(ctx, "Enter for none")
	}
	h.link.SignIn = signIn
	return err
}

// guess returns the user's own keys. Where a person could give a password
// instead, it first sees whether the server takes them, as ssh would.
func (h *hop) guess(ctx context.Context, want request, named namedSignIn) (targethost.SignIn, error) {
	if h.desk.Prompter != nil && !want.keep.hasAgent() {
		return targethost.SignIn{}, h.missing()
	}
	signIn, err := h.ownKeys(ctx, named.passphrase, want.keep.hasAgent())
	if err != nil {
		return signIn, h.tryWithout(ctx, signIn, err)
	}
	if h.desk.Prompter == nil || h.desk.Lazy && want.keep == mayKeep {
		return signIn, nil
	}
	if h.guessRefused != nil {
		return signIn, h.guessRefused
	}
	if want.direct && !want.askSudo { // nobody should type a sudo password for a sign-in that then fails
		want.direct = false
		h.untried = &want
		return signIn, nil
	}
	return signIn, h.try(ctx, signIn)
}

// tryWithout sees whether a server for which the user has no key needs any: Tailscale's
// does not. If it does, the error is missing, which says why there is none.
func (h *hop) tryWithout(ctx context.Context, empty targethost.SignIn, missing error) error {
	if !h.desk.UserSetup {
		return missing
	}
	err := h.try(ctx, empty)
	switch {
	case h.refusal != nil: // a jump host's
	case errors.Is(err, handshake.ErrNothingToOffer):
		return missing
	case h.desk.Prompter == nil && isAny(err, fault.Unresolved, fault.Unreachable, fault.HostKeyUnknown):
		lacking := fault.From(missing)
		return lacking.Next("If it needs none, what stands in the way is %s. Otherwise: %s",
			fault.CodeOf(err), lacking.NextStep())
	}
	return err
}

// tryGuesses makes up for the trials that were spared on the way to h, and
// reports whether there were any.
func (h *hop) tryGuesses(ctx context.Context) (tried bool, err error) {
	for _, next := range h.path() {
		if want := next.untried; want != nil && err == nil {
			next.untried, tried = nil, true
			err = next.signIn(ctx, *want, false)
		}
	}
	return tried, err
}

// askUntilSignedIn asks how to sign in until a way works.
func (h *hop) askUntilSignedIn(ctx context.Context, want request, named namedSignIn) error {
	if err := h.checkHostKey(ctx); err != nil {
		return err
	}
	var signIn targethost.SignIn
	err := h.desk.askAgain(func() (err error) {
		if signIn, err = h.askSignInAfter(ctx, signIn, want, named); err != nil {
			return err
		}
		return h.try(ctx, signIn)
	}, fault.BadKey, fault.SignInMissing, fault.SignInFailed, fault.KeychainUnavailable)
	if err != nil {
		return err
	}
	signIn.SudoPassword = cmp.Or(named.sudoPassword, signIn.SudoPassword)
	return h.complete(ctx, want, named, signIn)
}

// complete takes a sign-in that has worked, settles its sudo password, and saves
// it or offers to.
func (h *hop) complete(ctx context.Context, want request, named namedSignIn, signIn targethost.SignIn) (err error) {
	switch {
	case named.sudoPassword.Reveal() != "":
		err = h.trySudo(ctx, signIn)
	case h.mayAskSudo(signIn):
		err = h.desk.askAgain(func() (err error) {
			if signIn.SudoPassword, err = h.askSudo(ctx, `it is tried with "sudo true"; Enter for none`); err != nil {
				return err
			}
			return h.trySudo(ctx, signIn)
		}, fault.SudoPasswordWrong)
	}
	if err != nil {
		return err
	}
	h.link.SignIn = signIn
	if want.keep == keepSecrets {
		return h.saveSecrets(ctx, named, signIn)
	}
	if want.keep != mayKeep {
		return h.save(ctx, signIn)
	}
	if signIn.Source != sourcePrompt || h.trial == nil {
		return nil
	}
	yes, err := h.confirm(ctx, Question{Topic: TopicSave, Text: "Save this sign-in in the system keychain? (yes/no)"})
	if yes {
		if err := h.save(ctx, signIn); err != nil {
			h.desk.Prompter.Tell("The run goes on, but the sign-in could not be kept: " + err.Error())
		}
	}
	return err
}

// mayAskSudo leaves out a saved sign-in, whose sudo password was settled when it was saved.
func (h *hop) mayAskSudo(signIn targethost.SignIn) bool {
	return h.desk.Prompter != nil && h.hasShell() && signIn.Source != sourceKeychain
}

// askAgain repeats ask, with the reason, while it fails in a way that the person can mend.
func (d Desk) askAgain(ask func() error, mendable ...error) error {
	for tries := 1; ; tries++ {
		err := ask()
		if tries == maxTries || !isAny(err, mendable...) {
			return err
		}
		d.Prompter.Tell(err.Error())
	}
}

func isAny(err error, targets ...error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
}
