package tools

import (
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/receipt"
)

const (
	// maxMessage bounds an error's text, which can repeat what the agent sent.
	maxMessage = 4 << 10
	// maxLogged bounds each text that a log line takes from the arguments.
	maxLogged = 1 << 20
)

// A call is one use of a tool, on its way from the agent to the log.
type call struct {
	set    *Set
	host   *Host // nil for a local tool
	masker *mask.Masker
	// request is what was asked, unmasked.
	request request
	// approvedDigest is the upload that a person approved, or "" if nobody was asked.
	approvedDigest string
	approvedMode   fs.FileMode // of that file or folder
	// injected is how many bytes its stand-ins stand for.
	injected int64
	// entry becomes the log line. A tool sets its numbers, such as BytesIn,
	// BytesOut and ExitStatus, and leaves its text to the path.
	entry receipt.Call
}

// pass is the path of every call: whatever work does, its error is masked and
// the call is logged.
func (s *Set) pass(ctx context.Context, name string, work func(context.Context, *call) (json.RawMessage, error)) (json.RawMessage, error) {
	if !s.enter() {
		return nil, ErrCancelled.Errorf("the run has ended").Next("Start a new run")
	}
	defer s.calls.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()

	began := time.Now()
	c := &call{set: s, entry: receipt.Call{Time: began.UTC(), Tool: name}}
	if len(s.config.Hosts) == 1 {
		c.entry.Host = s.config.Hosts[0].ID
	}
	result, err := c.attempt(ctx, work)
	if err != nil {
		err = c.fail(err)
	}
	c.entry.Milliseconds = time.Since(began).Milliseconds()
	sent := c.entry.Seq != 0
	unlogged := s.config.Receipt.End(&c.entry)
	if s.config.Observe != nil {
		s.config.Observe(c.entry)
	}
	switch {
	case unlogged == nil || err != nil && !sent:
		return result, err
	case sent:
		return nil, ErrReceiptFailed.Errorf("the call was sent, but its outcome is withheld: %s", FailureOf(unlogged).Message).
			Next("Do not repeat the call without checking its effect")
	}
	return nil, unlogged
}

// enter counts a call in, unless the set has closed.
func (s *Set) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return false
	}
	s.calls.Add(1)
	return true
}

// attempt starts no work until it can mask, so that nothing of the arguments is
// logged before then.
func (c *call) attempt(ctx context.Context, work func(context.Context, *call) (json.RawMessage, error)) (_ json.RawMessage, err error) {
	defer contain(&err)
	if c.masker, err = c.set.Masker(ctx); err != nil {
		return nil, err
	}
	return work(ctx, c)
}

// fail logs err and returns it masked. Its causes stay behind, as they are not.
func (c *call) fail(err error) error {
	clean := fault.From(err).Rewrite(func(text string) string {
		if c.masker != nil { // otherwise no secret has loaded, and nothing was sent
			text = maskMessage(c.masker, text)
		}
		return strings.ToValidUTF8(shorten(text, maxMessage), "\uFFFD")
	})
	c.entry.Error, c.entry.Message = clean.Code(), clean.Message()
	return clean
}

// describe puts what was asked into the log line.
func (c *call) describe(asked request, intent string) {
	c.request = asked
	logged := func(text string) string { return shorten(c.masker.String(text), maxLogged) }
	c.entry.Command, c.entry.Path = logged(asked.command), logged(asked.path)
	c.entry.Detail, c.entry.Intent = logged(asked.detail), logged(intent)
	c.entry.Sudo = asked.sudo
}

// aim points the call at a host. A run with one host needs no id.
func (c *call) aim(id string) error {
	hosts := c.set.config.Hosts
	if id == "" && len(hosts) == 1 {
		id = hosts[0].ID
	}
	if c.host = c.set.host(id); c.host != nil {
		c.entry.Host = id
		return nil
	}
	ids := make([]string, len(hosts))
	for i, host := range hosts {
		ids[i] = host.ID
	}
	switch {
	case len(ids) == 0:
		return ErrUnknownHost.Errorf("this run has no hosts").Next("Ask the person to start it with one")
	case id == "":
		return ErrBadArguments.Errorf("host is missing, and this run has several").Next("Set host to one of %s", strings.Join(ids, ", "))
	}
	return ErrUnknownHost.Errorf("this run has no host named %s", id).Next("Set host to one of %s", strings.Join(ids, ", "))
}

func (c *call) askGate(ctx context.Context) error {
	gate := c.set.config.Gate
	if gate == nil {
		return nil
	}
	decision, err := gate(ctx, c.host.ID)
	if err != nil {
		decision = Denied
	}
	c.entry.Network = string(decision)
	return err
}

// transcript starts the file for a shell on the call's host, and returns it with
// its number. What is written to it must be masked already.
func (c *call) transcript() (io.WriteCloser, int, error) {
	return c.set.config.Receipt.Transcript(c.host.ID)
}

// progress returns the function that tells the caller how far a call is.
func progress(ctx context.Context) func(Progress) {
	if report, ok := ctx.Value(progressKey{}).(func(Progress)); ok {
		return report
	}
	return func(Progress) {}
}
