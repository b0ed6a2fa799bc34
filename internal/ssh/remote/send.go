package remote

import (
	"bufio"
	"io"
	"strings"
	"time"
)

// send gives the command to its shell, which it starts if that is not waiting already.
func (p *Process) send(waiting bool) {
	r, s := p.runner, p.shell
	proven := r.Proven()
	// A short input can be part of the request, unless that may go into an exec line.
	inputIsFree := !p.command.hasInput() || waiting && p.command.Stdin == nil && len(p.command.early) <= maxInlineInput
	// Until a wrapper has started, the input is closed as soon as can be: a forced
	// command may be reading it.
	mayHold := proven && p.sudo == nil && !p.command.isOwn() && !p.command.Supervised && inputIsFree &&
		!closed(r.pool.Crowded())
	key := s.key // the request may set the next
	first := p.request(mayHold)
	if !waiting {
		first = p.launch(first)
	}
	go func() {
		if !s.await(s.listening) || first != nil && !proven && !s.await(s.ready) {
			return
		}
		w := bufio.NewWriterSize(p.channel, min(first.size()+len(p.command.early)+4<<10, 64<<10))
		if first != nil {
			first.frameTo(w, key)
		}
		switch {
		case mayHold:
		case !p.sudo.startsShell():
			_, _ = w.Write(p.command.early)
		case p.sudo.eager:
			p.writeElevated(w, false)
		}
		p.flushInput(w, !mayHold && (p.sudo == nil || p.sudo.eager && !p.sudo.keepsParent()))
	}()
}

// flushInput sends what w holds. If that is the last for the shell, it ends the
// input, unless the caller's is still to come.
func (p *Process) flushInput(w *bufio.Writer, last bool) {
	// A write fails only once the channel has ended, which the outcome shows.
	if w.Flush() == nil && last && p.command.Stdin == nil {
		_ = p.channel.CloseWrite()
	}
}

// launch starts the shell, and returns first unless that went with the exec request.
// OpenSSH takes input only a round trip after that.
func (p *Process) launch(first request) request {
	s := p.shell
	how := p.runner.launch(s)
	// Others can read an exec line, so it holds neither a variable's value nor a key that opens sudo.
	if !how.inPlace && len(p.command.Env) == 0 && !p.sudo.keepsParent() && first.size() < s.lineLimit() {
		if line, _ := s.execLine(how, first); len(line) <= s.lineLimit() {
			s.exec(line, "")
			return nil
		}
	}
	s.exec(s.execLine(how, nil))
	return first
}

// request returns what the account's own shell is to do.
func (p *Process) request(mayHold bool) (q request) {
	if p.sudo != nil {
		return p.sudoRequest()
	}
	if !p.command.control {
		then := stepExit
		if p.runner.keepsGroups.Load() {
			then = ":"
		}
		q.add(strings.Replace(stepCheckGroups, "THEN", then, 1))
	}
	q.enter(p.command.folders)
	q.run(p.command, mayHold, false)
	return q
}

// feed sends the caller's input, once the command runs. It is the one goroutine
// that Close cannot wait for, since a read of the caller's cannot be interrupted.
func (p *Process) feed() {
	if p.sudo.asksLate() && !p.answerLate() {
		return
	}
	if p.command.Stdin != nil {
		whole, err := Feed(p.command.Stdin, func(data []byte) bool {
			_, err := p.channel.Write(data)
			return err == nil && !closed(p.done)
		})
		if err != nil {
			p.fail(err)
		}
		if !whole {
			return
		}
	}
	_ = p.channel.CloseWrite() // fails only once the channel has ended
}

// answerLate gives the password to a sudo that is the command itself, and reports
// whether the input may follow. Nothing shows that sudo will not ask, so that is
// assumed after a while. If it asks even so, it gets no password and runs nothing.
func (p *Process) answerLate() bool {
	patience := 2*time.Second + 2*p.runner.pool.RoundTrip()
	if p.marks.has(markPrompt) { // it asked even to list the command
		patience = sudoLimit
	}
	select {
	case <-p.latePrompt:
	case <-time.After(patience):
		p.shell.stderr.mu.Lock()
		p.stderr.ungate()
		p.shell.stderr.mu.Unlock()
	case <-p.done:
		return false
	}
	if !closed(p.latePrompt) {
		return true
	}
	_, err := io.WriteString(p.channel, p.runner.config.SudoPassword().Reveal()+"\n")
	return err == nil
}
