package tools

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/shellview"
)

// The terminal is wide so that programs cut little of what they list.
const shellColumns, shellRows = 200, 50

// question matches output that ends as a password's prompt does.
var question = regexp.MustCompile(`: ?\z`)

// A shell is a terminal on a server, and the agent's view of it.
type shell struct {
	id, host string
	terminal *targethost.Shell
	view     *shellview.View
	files    shellFiles
	own      *ownText      // what the agent has typed, which its view does not take for secrets
	turn     chan struct{} // holds a token while a call types or waits

	ended  chan struct{} // closed when the fields below are set
	status int
	err    error
}

// watch completes the files once the shell has ended, whatever ended it.
func (s *shell) watch(life context.Context) {
	defer close(s.ended)
	defer context.AfterFunc(life, func() { _ = s.terminal.Close() })()
	s.status, s.err = s.terminal.Wait()
	if err := errors.Join(s.view.Close(), s.files.Close()); s.err == nil {
		s.err = err
	}
}

func (s *shell) hasEnded() bool { return isClosed(s.ended) }

// send types text and presses keys, each after the transcript has it. It returns
// what was typed last, in so far as it may be echoed.
func (s *shell) send(ctx context.Context, c *Call, text string, keys []string, limit time.Duration) (string, error) {
	if s.hasEnded() {
		return "", nil
	}
	s.own.add(text)
	for {
		plain := slices.Index(keys, sudoPasswordKey)
		if plain < 0 {
			plain = len(keys)
		}
		typed := text + keystrokes(keys[:plain], s.view.ApplicationKeys())
		if err := s.typePlain(ctx, c, typed, text, keys[:plain], limit); err != nil || plain == len(keys) {
			return typed, err
		}
		if typed != "" { // it may start the sudo that is to be answered
			until := shellview.Until{Pattern: question, Typed: typed, AtPrompt: s.terminal.AtPrompt, Limit: limit}
			if _, err := s.view.Wait(ctx, until); err != nil {
				return "", err
			}
		}
		if err := s.typePassword(ctx); err != nil {
			return "", err
		}
		if text, keys = "", keys[plain+1:]; len(keys) == 0 {
			return "\r", nil
		}
	}
}

func (s *shell) typePlain(ctx context.Context, c *Call, typed, text string, keys []string, limit time.Duration) error {
	if typed == "" {
		return nil
	}
	if err := s.view.Type(text, keys); err != nil {
		return err
	}
	c.entry.BytesIn += int64(len(typed))
	limited, cancel := context.WithTimeout(ctx, max(limit, time.Minute))
	defer cancel()
	err := s.terminal.Type(limited, typed)
	switch {
	case err != nil && ctx.Err() == nil && limited.Err() != nil:
		return ErrFailed.Errorf("the terminal takes no more input, so only part of it may be typed").
			Next("Read its output, or close it")
	case errors.Is(err, ErrNotFound), errors.Is(err, targethost.ErrLinkLost):
		<-s.ended
	case errors.Is(err, ErrTooLarge):
		s.view.Refused()
	}
	return err
}

func (s *shell) typePassword(ctx context.Context) error {
	if err := s.view.Type("", []string{sudoPasswordKey}); err != nil {
		return err
	}
	err := s.terminal.TypeSudoPassword(ctx)
	if err != nil {
		s.view.Refused()
	}
	return err
}

// await waits, and returns the output. A shell that failed gives its error, and
// keeps its last output for host_shell_close.
func (s *shell) await(ctx context.Context, c *Call, until shellview.Until, wantScreen bool) (shellResult, error) {
	until.AtPrompt = s.terminal.AtPrompt
	reason, err := s.view.Wait(ctx, until)
	if err != nil {
		return shellResult{}, err
	}
	if reason == shellview.Exited {
		if <-s.ended; s.err != nil {
			return shellResult{}, s.err
		}
	}
	exited := s.hasEnded() && s.err == nil // known before the last output is taken
	lastStatus, atPrompt := s.terminal.LastStatus()
	result := s.take(c, wantScreen)
	result.Reason = masked(reason)
	if atPrompt && !exited {
		result.LastStatus = &lastStatus
	}
	if exited {
		result.Exited, result.ExitStatus, c.entry.ExitStatus = true, &s.status, &s.status
	}
	return result, nil
}
