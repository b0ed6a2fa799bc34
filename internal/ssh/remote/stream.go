package remote

import (
	"bytes"
	"io"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/ssh/readbuf"
)

const (
	maxPrelude = 2 * maxExecLineOpenSSH // a forced command may quote the exec line
	settleTime = 25 * time.Millisecond
)

// A stream is one of a shell's two outputs. It takes the marks out, and gives a
// command's text to that command.
type stream struct {
	shell *shell

	mu          lock
	split       splitter
	chunks      int
	atEOF       bool
	output      *output   // of the shell's latest command, if it has had one
	environment io.Writer // takes the text while the shell shows its environment
	prelude     []byte    // the end of what came before the command: greetings, sudo's complaints
	cut         int       // how much of its beginning prelude has lost
}

func newStream(shell *shell) *stream {
	s := &stream{shell: shell, mu: make(lock, 1)}
	s.split = splitter{onText: s.text, onMark: s.mark}
	if shell.tag != "" {
		s.split.prefix = markPrefix(shell.tag)
	}
	return s
}

// attach makes the stream p's, from here on.
func (s *stream) attach(p *Process, dst io.Writer) *output {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.output != nil {
		s.prelude, s.cut = nil, 0
	}
	s.output = &output{
		process: p, stream: s, dst: dst, open: s.shell.tag == "",
		reported: make(chan struct{}), ended: make(chan struct{}),
	}
	if p.command.Supervised && s == s.shell.stderr {
		s.split.beat = append(markPrefix(s.shell.tag), markBeat, '\n')
	}
	if s.atEOF {
		s.output.end()
	}
	return s.output
}

// pump reads src to its end, also past the command's, so that no child that is
// still writing blocks.
func (s *stream) pump(src io.Reader) {
	buffer := readbuf.First()
	for {
		n, err := src.Read(buffer)
		s.mu.Lock()
		s.chunks++
		s.split.write(buffer[:n])
		if s.atEOF = err != nil; s.atEOF {
			if s.split.release(); s.output != nil {
				s.output.end()
			}
			s.mu.Unlock()
			return
		}
		if seen := s.chunks; len(s.split.held) > 0 {
			go s.settle(seen)
		}
		s.mu.Unlock()
		buffer = readbuf.Next(buffer, n)
	}
}

// settle lets out a tail that only looked like the start of a mark, or a binary
// dialogue would wait for its last byte forever. A mark is written in one piece,
// so the rest of a real one arrives before the server has answered two pings.
func (s *stream) settle(seen int) {
	for range 2 {
		time.Sleep(settleTime)
		if !s.quietSince(seen, func() {}) || !s.shell.channel.Ping() {
			return
		}
	}
	time.Sleep(settleTime)
	s.quietSince(seen, s.split.release)
}

// quietSince calls then, under the lock, if no chunk has come since that count.
func (s *stream) quietSince(seen int, then func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.chunks == seen {
		then()
	}
	return s.chunks == seen
}

func (s *stream) text(text []byte) {
	switch {
	case s.environment != nil:
		_, _ = s.environment.Write(text) // a hash
	case s.output != nil && s.output.open:
		s.output.write(text)
	default:
		s.addPrelude(text)
	}
}

// addPrelude is the one place that looks for sudo's prompt, so a command that has
// started cannot pass for sudo.
func (s *stream) addPrelude(text []byte) {
	s.prelude = append(s.prelude, text...)
	for prompt := []byte(s.shell.tag + promptSuffix); s.output != nil; {
		before, after, found := bytes.Cut(s.prelude, prompt)
		if !found {
			break
		}
		s.prelude = after
		s.output.prompted(bytes.HasSuffix(before, []byte("[sudo: ")))
	}
	if s.output != nil && s.output.gated && len(s.prelude) > maxLecture {
		s.output.ungate()
	}
	if over := len(s.prelude) - maxPrelude; over > 0 {
		s.prelude, s.cut = s.prelude[over:], s.cut+over
	}
	switch {
	case s.cut+len(s.prelude) <= MaxGreeting:
	case s.output != nil:
		s.output.process.note(markFlood, 0)
	default:
		_ = s.shell.channel.Close()
	}
}

// said returns the whole lines of the prelude: masking would not know a part of a secret.
func (s *stream) said() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	lines := s.prelude
	if s.cut > 0 {
		_, lines, _ = bytes.Cut(lines, []byte("\n"))
	}
	return string(lines)
}

func (s *stream) mark(kind byte, value int) {
	switch {
	case kind == markEnvironment && s == s.shell.stdout:
		s.environment = s.shell.noteEnvironment()
	case kind == markReady && s == s.shell.stdout:
		s.environment = nil
		s.shell.noteReady(value == 0)
	case s.output != nil:
		s.output.mark(kind, value)
	}
}

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// A lock is a mutex that a select can wait for.
type lock chan struct{}

func (l lock) Lock()   { l <- struct{}{} }
func (l lock) Unlock() { <-l }
