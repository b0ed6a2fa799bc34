package tools

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hostlink-sdk/hostlink/receipt"
)

// maxMessage bounds an error's text, which can repeat what the agent sent.
const maxMessage = 4 << 10

// A Handler takes a call the rest of its way.
type Handler func(ctx context.Context, call *Call) (Result, error)

// A Middleware stands around each call of a run, one that is refused too. It
// comes in when the tool and the host are known, before the gate and any approval.
// When next returns, the outcome is masked and logged, and [Call.Record] is whole.
//
// It may change the context, refuse the call without calling next, or return an
// error of its own, which is masked. It must not call next twice. A call to many
// hosts passes it once for each.
type Middleware func(next Handler) Handler

// An acceptor reads a call's arguments, and returns its work or its refusal.
type acceptor func(c *Call, raw json.RawMessage) (Handler, error)

// define puts a tool on the path. There is no other way into a set.
func (s *Set) define(d Definition, accept acceptor) Definition {
	d.Unknown, d.Instructions = s.refuseUnknown, instructions(s.HostIDs())
	d.Call = func(ctx context.Context, raw json.RawMessage) (json.RawMessage, error) {
		result, err := s.serve(ctx, &Call{entry: receipt.Call{Tool: d.Name}}, raw, accept)
		return result.json, err
	}
	d.Text = func(ctx context.Context, raw json.RawMessage) (string, error) {
		result, err := s.serve(ctx, &Call{entry: receipt.Call{Tool: d.Name}, text: true}, raw, accept)
		return result.text, err
	}
	return d
}

// serve gives a call its share of the set, and ends it when the set closes.
func (s *Set) serve(ctx context.Context, c *Call, raw json.RawMessage, accept acceptor) (Result, error) {
	if !s.enter() {
		return Result{}, ErrCancelled.Errorf("the run has ended").
			Next("A person may have stopped it, so ask them before you go on")
	}
	defer s.calls.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()

	c.set, c.began = s, time.Now()
	c.entry.Time = c.began.UTC()
	c.limits, _ = ctx.Value(limitsKey{}).(Limits)
	if len(s.config.Hosts) == 1 {
		c.entry.Host = s.config.Hosts[0].ID
	}
	giveBack, busy := s.budget.Take(int64(len(raw)))
	c.holders = new(sync.WaitGroup)
	defer func() {
		if c.limits.Wait == 0 {
			giveBack()
		} else {
			s.jobs.Go(func() { c.holders.Wait(); giveBack() })
		}
	}()
	work, refusal := c.accept(ctx, raw, accept, busy)
	if refusal != nil {
		work = func(context.Context, *Call) (Result, error) { return Result{}, refusal }
	} else if c.fansOut { // each host's call passes by itself
		return c.attempt(ctx, work)
	}
	return c.passInTime(ctx, work)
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

// accept reads nothing until it can mask, so that no argument is logged before then.
func (c *Call) accept(ctx context.Context, raw json.RawMessage, accept acceptor, busy error) (_ Handler, err error) {
	defer contain(&err)
	if c.given, err = c.set.Masker(ctx); err != nil {
		return nil, err
	}
	c.masker = c.given
	if busy != nil && len(raw) > minCost { // to read it for the log would take room too
		return nil, busy
	}
	work, err := accept(c, raw)
	if err != nil {
		return nil, err
	}
	return work, busy
}

// pass runs work inside the middleware. Whatever either does, the call runs at
// most once, its error is masked, and it has one line in the log.
func (c *Call) pass(ctx context.Context, work Handler) (Result, error) {
	var entered atomic.Bool
	var failure error
	handler := Handler(func(ctx context.Context, _ *Call) (result Result, _ error) {
		if entered.Swap(true) {
			return Result{}, ErrFailed.Errorf("a middleware tried to repeat the call").
				Next("Check its effect, and report this as a bug")
		}
		result, failure = c.finish(c.attempt(ctx, work))
		return result, failure
	})
	result, err := c.attempt(ctx, func(ctx context.Context, c *Call) (Result, error) {
		for _, wrap := range slices.Backward(c.set.config.Middleware) {
			handler = wrap(handler)
		}
		return handler(ctx, c)
	})
	if err == nil && result.json == nil {
		err = ErrFailed.Errorf("a middleware gave neither a result nor an error").Next("Report this as a bug")
	}
	switch {
	case !entered.Swap(true):
		return c.finish(Result{}, err)
	case err == nil:
		return result, nil
	case err == failure: //nolint:errorlint // only that very error is masked already
		return Result{}, err
	}
	return Result{}, c.maskError(err)
}

func (c *Call) attempt(ctx context.Context, work Handler) (_ Result, err error) {
	defer contain(&err)
	return work(ctx, c)
}

// begin writes the call to the journal. Nothing is sent before it has.
func (c *Call) begin(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := c.set.config.Receipt.Begin(&c.entry); err != nil {
		return err
	}
	if c.host != nil {
		c.sent = &commandLog{Machine: c.host.Link, call: c}
	}
	if c.onBegin != nil {
		c.onBegin()
	}
	return nil
}

// finish logs a call's outcome, and returns what the agent may see of it.
func (c *Call) finish(result Result, err error) (Result, error) {
	if err != nil {
		result, err = Result{}, c.maskError(err)
		c.entry.Error, c.entry.Message = FailureOf(err).Code, FailureOf(err).Message
		if c.own != nil { // it may quote a server
			c.entry.Message = c.receiptMasker().String(c.entry.Message)
		}
	}
	if c.sent != nil {
		c.sent.addTo(c)
		c.sent = nil
		c.recordInput()
	}
	c.entry.Milliseconds = time.Since(c.began).Milliseconds()
	sent := c.entry.Seq != 0
	unlogged := c.set.config.Receipt.End(&c.entry)
	if observe := c.set.config.Observe; observe != nil {
		observe(c.entry)
	}
	switch {
	case unlogged == nil || err != nil && !sent:
		return result, err
	case sent:
		return Result{}, ErrReceiptFailed.
			Errorf("the call was sent, but its outcome is withheld: %s", FailureOf(unlogged).Message).
			Next("Do not repeat the call without checking its effect")
	}
	return Result{}, unlogged
}

// maskError returns err masked. Its causes stay behind, as they are not.
func (c *Call) maskError(err error) error {
	return withWrapping(err).Rewrite(func(text string) string {
		if c.masker != nil { // otherwise no secret has loaded, and nothing was sent
			text = maskMessage(c.masker, text)
		}
		return strings.ToValidUTF8(shorten(text, maxMessage), "\uFFFD")
	})
}

// contain, when deferred, turns a panic into an error. The panic's value is
// left out, since it may hold anything.
func contain(err *error) {
	if recover() != nil {
		*err = ErrFailed.Errorf("the tool broke down, and the call may have had an effect").
			Next("Check its effect, and report this as a bug")
	}
}
