package handshake

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/visible"
)

const (
	// personLimit is how long a person has to answer a question or act on a banner.
	personLimit = 5 * time.Minute

	// What one sign-in may put before a person.
	maxQuestions   = 10
	maxShownBytes  = 8 << 10
	maxQuestionLen = 500
	maxRounds      = 3 // of keyboard-interactive, as in ssh
)

var (
	asksForPassword = regexp.MustCompile(`(?i)passwor[dt]|mot de passe|contraseña|senha|wachtwoord|hasło|пароль|密码|密碼|パスワード|암호`)
	asksForMore     = regexp.MustCompile(`(?i)(^|\s)(new|retype|again|one.time|otp|oath|code|token|neues|nouveau|nueva|nova|nieuw|nowe|новый)([\s:]|$)|^新`) //nolint:misspell // Polish
)

// A Person hears what a server says during the sign-in, with the password masked
// and each line safe to print.
type Person interface {
	Answer(ctx context.Context, question string) (string, error)
	Show(lines []string)
}

// show passes on a banner or an instruction, up to a limit for the whole sign-in.
func (o *offers) show(text string) {
	if o.Person == nil || o.shownBytes >= maxShownBytes {
		return
	}
	text = o.secrets().String(text)
	text = text[:min(len(text), maxShownBytes-o.shownBytes)]
	o.shownBytes += len(text)
	if lines := Lines(text); lines != nil {
		o.Person.Show(lines)
	}
}

// Lines returns the lines of text that are not blank, each safe to print.
func Lines(text string) (lines []string) {
	for line := range strings.Lines(strings.ReplaceAll(text, "\t", " ")) {
		if line = strings.TrimRight(line, " \r\n"); line != "" {
			lines = append(lines, visible.Line(line))
		}
	}
	return lines
}

// banner is the [ssh.BannerCallback]. A server such as Tailscale's sends a link to
// visit, and holds back its verdict on "none" until the person has been there.
func (o *offers) banner(text string) error {
	o.show(text)
	if !o.noneRefused && !o.bannerPending {
		o.bannerPending = true
		o.awaitPerson()
	}
	return nil
}

// awaitPerson gives the server a person's time for its next word, since it may wait for
// them to visit a link or to approve a push to their phone.
func (o *offers) awaitPerson() {
	if o.Person != nil && o.resumeClock == nil {
		o.resumeClock = o.clock.allow(personLimit)
	}
}

// endWait takes that time back.
func (o *offers) endWait() {
	if o.resumeClock != nil {
		o.resumeClock()
		o.resumeClock = nil
	}
}

// tookPerson reports whether the same sign-in again may trouble a person.
func (o *offers) tookPerson() bool { return len(o.answers) > 0 || o.bannerPending || o.pushed }

// answer is the [ssh.KeyboardInteractiveChallenge].
func (o *offers) answer(name, instruction string, questions []string, echoes []bool) ([]string, error) {
	o.endWait()
	o.show(name + "\n" + instruction)
	answers := make([]string, len(questions))
	for i, question := range questions {
		if answers[i], o.refusal = o.answerOne(question, echoes[i]); o.refusal != nil {
			return nil, o.refusal
		}
	}
	if len(o.passed) > 0 && len(questions) == 0 && strings.TrimSpace(instruction) != "" && !o.passwordInDoubt() {
		o.pushed = true
	}
	if o.tookPerson() {
		o.awaitPerson()
	}
	return answers, nil
}

// answerOne gives the password to the first hidden question that asks for it, and to
// no other. The rest are the person's, except for a password that is the first step:
// that belongs in the credentials, where a wrong one is tried only once.
func (o *offers) answerOne(question string, echo bool) (string, error) {
	isPassword := !echo && asksForPassword.MatchString(question) && !asksForMore.MatchString(question)
	switch {
	case isPassword && o.hasPassword():
		return o.Password.Reveal(), o.spendPassword()
	case isPassword && o.passwordInDoubt():
		return "", fault.SignInFailed.
			Errorf("the server asks %q after the password, which is wrong or has expired%w",
				o.quote(question), o.spent()).
			Next("Check it with ssh, which can also change it")
	case isPassword && len(o.passed) == 0:
		o.tried = o.tried[:len(o.tried)-1] // nothing was offered
		return "", o.exhausted([]string{"a password"})
	}
	return o.ask(question)
}

// ask puts a question to the person, on their own time.
func (o *offers) ask(question string) (string, error) {
	question = o.quote(question)
	if o.Person == nil {
		return "", fault.SignInFailed.Errorf("the server asks %q, and there is nobody to ask%w", question, o.spent()).
			Next("Start where a person can answer, such as at a terminal, or use an account that needs no second step")
	}
	if len(o.answers) == maxQuestions {
		return "", fault.SignInFailed.Errorf("the server asks more than %d questions%w", maxQuestions, o.spent()).
			Next("See with ssh what it wants")
	}
	o.asked = true
	defer o.clock.stop()()
	ctx, cancel := context.WithTimeout(o.ctx, personLimit)
	defer cancel()
	answer, err := o.Person.Answer(ctx, visible.Line(question))
	if err != nil && ctx.Err() != nil && o.ctx.Err() == nil {
		return "", fault.SignInMissing.Errorf("nobody answered the server's question within %s", personLimit).
			Next("Try again when the person is there")
	}
	if err != nil {
		return "", fault.From(err)
	}
	o.answers = append(o.answers, answer)
	return answer, nil
}

// quote makes a server's question one short line without secrets.
func (o *offers) quote(question string) string {
	question = strings.Join(strings.Fields(o.secrets().String(question)), " ")
	return question[:min(len(question), maxQuestionLen)]
}
