package terminal

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/pool"
)

const (
	// promptSettles is how long a prompt must stand. The shell shows one for an
	// instant between lines that were typed ahead.
	promptSettles = 15 * time.Millisecond
	lastOutput    = 500 * time.Millisecond // to arrive after the shell has ended
	lostLimit     = 5 * time.Second        // to reach the server about a shell that was lost
	endLimit      = 30 * time.Second       // to begin ending each of its sessions
	tailSize      = 512
)

var errHungUp = errors.New("hung up")

// A Shell is an interactive shell on a channel. Package targethost describes its methods.
type Shell struct {
	config  Config
	channel *pool.Channel
	marks   marks
	session session
	// roundTrip is the quickest exchange that was seen. The pool's own figure may
	// still be that of a first channel, which waits for the server's login.
	roundTrip time.Duration

	keyboard chan struct{} // holds a token while someone types
	life     context.Context
	end      context.CancelCauseFunc
	drained  chan struct{} // closed when the channel has no more output

	showing sync.Mutex // held while Output is written to
	muted   bool

	mu               sync.Mutex
	tail             []byte // the end of the output
	shown            int    // how many pieces of output there have been, but for sudo's feedback
	shownAt, typedAt time.Time
	answered         int    // the process id of the sudo that last got the password
	reply            []byte // the start of what has followed the password; nil once that is judged

	askedAgain chan struct{} // sudo's prompt has followed the password

	done     chan struct{} // closed when the fields below are set
	status   int
	err      error
	leftover error

	endLost sync.Once
}

func (s *Shell) showAll() {
	for piece := make([]byte, 32<<10); ; {
		n, err := s.channel.Read(piece)
		if !s.show(piece[:n]) || err != nil {
			return
		}
	}
}

// show passes output on, and reports whether more is wanted.
func (s *Shell) show(output []byte) bool {
	s.showing.Lock()
	defer s.showing.Unlock()
	if s.muted || len(output) == 0 {
		return !s.muted
	}
	s.mu.Lock()
	if !onlyFeedback.Match(output) {
		s.shown++
	}
	s.shownAt = time.Time{} // no prompt counts until Output has it
	s.tail = append(s.tail, output...)
	s.tail = s.tail[:copy(s.tail, s.tail[max(0, len(s.tail)-tailSize):])]
	s.watchReply(output)
	s.mu.Unlock()

	s.config.Commands.Outdate() // what has run here may have changed the start-up files
	if _, err := s.config.Output.Write(output); err != nil {
		s.end(err)
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shownAt = time.Now()
	return true
}

func (s *Shell) mute() {
	s.showing.Lock()
	defer s.showing.Unlock()
	s.muted = true
}

// AtPrompt reports whether the output ends in the prompt, and has had the time
// to go on in answer to what was last typed.
func (s *Shell) AtPrompt() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, ok := s.marks.prompt(s.tail)
	return ok && s.life.Err() == nil && !s.shownAt.IsZero() &&
		time.Since(s.shownAt) >= promptSettles && time.Since(s.typedAt) >= s.roundTrip+promptSettles
}

// LastStatus returns the exit status in the prompt, if the output ends in one that
// came after the last typing.
func (s *Shell) LastStatus() (int, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	status, ok := s.marks.prompt(s.tail)
	return status, ok && status >= 0 && s.shownAt.After(s.typedAt)
}

// supervise waits for the shell to end or be ended, and clears up after it.
func (s *Shell) supervise() {
	defer close(s.done)
	s.awaitEnd()
	s.end(errHungUp)
	status, exited := s.channel.Status()
	lost := false
	select {
	case <-s.channel.Closed():
		status, exited = s.channel.Status()
		lost = !exited
	default:
	}
	switch s.status = status; {
	case lost:
		s.status, s.err = -1, errLost()
		s.drain()
	case exited:
		s.drain()
		s.leftover = s.endProcesses()
	default:
		s.status = 128 + 1 // SIGHUP
		s.leftover = s.endProcesses()
	}
	s.mute()
	_ = s.channel.Close()
	if cause := context.Cause(s.life); !errors.Is(cause, errHungUp) {
		s.status, s.err = -1, cause
	}
}

func (s *Shell) awaitEnd() {
	for {
		select {
		case <-s.askedAgain:
			s.judgePassword(context.WithoutCancel(s.life))
			continue
		case <-s.channel.Exited():
		case <-s.channel.Closed():
		case <-s.life.Done():
		}
		return
	}
}

func (s *Shell) drain() {
	select {
	case <-s.drained:
	case <-time.After(lastOutput + s.roundTrip):
	}
}

// endProcesses looks before it hangs up, while the parents still show which
// sessions are the shell's.
func (s *Shell) endProcesses() error {
	if s.config.Raw {
		return nil
	}
	ctx := context.WithoutCancel(s.life)
	table, err := s.config.Commands.Report(ctx, listScript)
	_ = s.channel.Close()
	if err == nil {
		giveUp := time.Now().Add(endLimit)
		for _, id := range parseTable(table).sessions(s.session) {
			if time.Now().After(giveUp) {
				err = errors.Join(err, fault.Failed.Errorf("ending it took over %s", endLimit).
					Next("Look at the server's processes"))
				break
			}
			err = errors.Join(err, s.config.Commands.End(ctx, id, false))
		}
	}
	if err != nil {
		coded := fault.From(err)
		return fault.Code(coded.Code()).
			Errorf("the shell is closed, but what it started may still be running: %s", coded.Message())
	}
	return nil
}

// Wait returns how the shell ended.
func (s *Shell) Wait() (int, error) {
	<-s.done
	return s.status, s.err
}

// Close ends the shell and its processes.
func (s *Shell) Close() error {
	s.end(errHungUp)
	<-s.done
	if errors.Is(s.err, fault.LinkLost) && !s.config.Raw {
		s.endLost.Do(s.endStranded)
	}
	return s.leftover
}

// endStranded ends a shell whose server has yet to notice that the link died. If
// that fails, the watchdog does it later. By now the process id could be anyone's,
// so the process must show the shell's token.
func (s *Shell) endStranded() {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.life), lostLimit)
	defer cancel()
	script := fmt.Sprintf("cd /proc/%d && grep -l '%s' environ cmdline", s.session.ID, s.marks.token)
	if found, _ := s.config.Commands.Report(ctx, script); found != "" {
		_ = s.endProcesses()
	}
}
