package remote

import (
	"crypto/rand"
	"fmt"
	"hash"
	"hash/fnv"
	"io"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/ssh/pool"
)

// The longest exec lines. Dropbear drops the connection past 9,000 bytes, and
// Linux takes no argument over 128 KiB.
const (
	maxExecLine        = 8000
	maxExecLineOpenSSH = 64 << 10
	maxExecScript      = 1000 // fits any exec line, escaped and with its wrapper
)

// A shell is a channel and what its exec request has started: a shell of ours, or
// whatever a raw line meets. Its goroutines end with the channel.
type shell struct {
	runner         *Runner
	channel        *pool.Channel
	tag            string // of its marks; empty for a raw line
	key            string // which the next request must bear
	stdout, stderr *stream

	listening chan struct{} // closed once requests can be written
	refused   atomic.Bool   // the server did not take the exec request

	booting     sync.Once
	ready       chan struct{} // closed once it has booted
	environment hash.Hash64   // of what it inherited; nil unless it was asked; read after ready
}

func (r *Runner) newShell(channel *pool.Channel, raw bool) *shell {
	s := &shell{runner: r, channel: channel, listening: make(chan struct{}), ready: make(chan struct{})}
	if !raw {
		s.tag = rand.Text()[:tagLength]
		s.key = s.tag
	}
	s.stdout, s.stderr = newStream(s), newStream(s)
	return s
}

// A launch is how a shell of ours is started.
type launch struct {
	// quickLogin says that the login shell is known to be a bash from 4.1 on, which
	// spares starting sh. With inPlace it even stays, at the price of a round trip.
	quickLogin, inPlace bool
	showEnvironment     bool
}

// boot returns the steps with which a shell begins. It runs first before it reads a request.
func (s *shell) boot(showEnvironment bool, first request) string {
	var steps request
	steps.add(stepPlace, fmt.Sprintf("_hl_tag=%s _hl_key=%[1]s", s.tag), stepDeclare)
	if showEnvironment {
		steps.add(stepShowEnvironment)
	}
	steps.add(stepReady)
	steps = append(steps, first...)
	steps.add(stepServe)
	var text strings.Builder
	steps.writeTo(&text)
	return text.String()
}

// execLine returns the line that starts the shell, and what must begin its input.
func (s *shell) execLine(how launch, first request) (line, input string) {
	boot := s.boot(how.showEnvironment, first)
	switch {
	case how.inPlace:
		return fmt.Sprintf(`read -rN%d _hl;eval "$_hl"`, len(boot)), boot
	case how.quickLogin:
		return `_hl=$'` + escape(boot, true) + `' exec bash --norc -c 'eval "$_hl"'`, ""
	}
	return portable(escape(boot, true)), ""
}

func (s *shell) lineLimit() int {
	if s.channel.OpenSSH() {
		return maxExecLineOpenSSH
	}
	return maxExecLine
}

// exec asks the server to run line, and does not wait for its answer.
func (s *shell) exec(line, input string) {
	go func() {
		ok, err := s.channel.SendRequest("exec", true, sshString(line))
		if !ok && err == nil {
			s.refused.Store(true)
			_ = s.channel.Close()
		}
		if ok && input != "" {
			_, _ = io.WriteString(s.channel, input) // it fails only once the channel has ended
		}
		if ok {
			close(s.listening)
		}
	}()
	go s.stdout.pump(s.channel)
	go s.stderr.pump(s.channel.Stderr())
}

func sshString(text string) []byte { return ssh.Marshal(struct{ Text string }{text}) }

// await reports whether signal came before the channel's end.
func (s *shell) await(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	case <-s.channel.Closed():
		return closed(signal)
	}
}

// noteEnvironment returns where the shell's environment is to be written.
func (s *shell) noteEnvironment() io.Writer {
	if closed(s.ready) {
		return io.Discard
	}
	s.environment = fnv.New64a()
	return s.environment
}

// noteReady takes no notice of a second shell, which sudo starts on the same channel.
func (s *shell) noteReady(quickLogin bool) {
	s.booting.Do(func() {
		s.runner.noteShell(s, quickLogin)
		close(s.ready)
	})
}

// sameEnvironment reports whether two shells that are ready inherited the same.
func (s *shell) sameEnvironment(other *shell) bool {
	return s.environment != nil && other.environment != nil && s.environment.Sum64() == other.environment.Sum64()
}
