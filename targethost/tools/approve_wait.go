package tools

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/hostlink-sdk/hostlink/targethost/approval"
)

// An openQuestion is a request that is before a person. It can outlast the call that
// put it, so that the same call, repeated, finds the decision.
type openQuestion struct {
	request  approval.Request
	identity string
	forget   context.CancelFunc // withdraws it, or drops its decision

	answered chan struct{} // closed when the two fields below are set
	decision approval.Decision
	err      error
}

// leftQuestions are those whose calls have returned [ErrApprovalPending].
type leftQuestions struct {
	mu   sync.Mutex
	left []*openQuestion
}

// The questions that are left hold their calls, so an agent may leave only so much.
const (
	maxLeft      = 64
	maxLeftBytes = 2 * MaxArguments
)

// ask returns a person's decision, or [ErrApprovalPending] if the client would
// not wait for it. Each decision goes to one call.
func (c *Call) ask(ctx context.Context, request approval.Request) (approval.Decision, error) {
	policy := c.set.config.Approval
	policy.Ask = approval.AskAll // the caller has seen to the class
	deadline, limited := c.Deadline()
	if !limited {
		return policy.Decide(ctx, request)
	}
	identity := request.Identity()
	q := c.set.questions.takeUp(identity)
	if q == nil {
		q = c.set.put(ctx, policy, &openQuestion{request: request, identity: identity})
	}
	q.wait(ctx, deadline)
	if ctx.Err() == nil && !q.isAnswered() {
		return approval.Decision{}, c.set.questions.leave(q)
	}
	q.forget()
	<-q.answered
	return q.decision, q.err
}

// put asks q, on a goroutine that ends when q is forgotten. A decision that no call
// takes up is good for as long again as the person had.
func (s *Set) put(ctx context.Context, policy approval.Policy, q *openQuestion) *openQuestion {
	q.answered = make(chan struct{})
	ctx, q.forget = context.WithCancel(context.WithoutCancel(ctx))
	s.jobs.Go(func() {
		defer s.questions.take(func(other *openQuestion) bool { return other == q })
		defer q.forget()
		defer context.AfterFunc(s.life, q.forget)()
		q.decision, q.err = policy.Decide(ctx, q.request)
		close(q.answered)
		select {
		case <-ctx.Done():
		case <-time.After(cmp.Or(policy.Timeout, approval.DefaultTimeout)):
		}
	})
	return q
}

// wait returns at the answer or the deadline, or when the context's [Asker] does.
func (q *openQuestion) wait(ctx context.Context, deadline time.Time) {
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, stop := context.WithDeadline(ctx, deadline)
	defer stop()
	if ask, ok := ctx.Value(askerKey{}).(Asker); ok {
		asking.Go(func() {
			defer stop()
			ask(ctx, q.request)
		})
	}
	select {
	case <-q.answered:
	case <-ctx.Done():
	}
}

func (q *openQuestion) isAnswered() bool {
	select {
	case <-q.answered:
		return true
	default:
		return false
	}
}

// takeUp returns the question that the same call has left, or nil.
func (l *leftQuestions) takeUp(identity string) *openQuestion {
	q := l.take(func(q *openQuestion) bool { return q.identity == identity })
	if q != nil && q.isAnswered() && q.decision.Standing != "" {
		q.forget() // the answer may have been withdrawn since, so the approver is asked anew
		return nil
	}
	return q
}

func (l *leftQuestions) take(match func(*openQuestion) bool) *openQuestion {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.IndexFunc(l.left, match)
	if i < 0 {
		return nil
	}
	q := l.left[i]
	l.left = slices.Delete(l.left, i, i+1)
	return q
}

// leave keeps q for a later call, and returns what the present one fails with.
func (l *leftQuestions) leave(q *openQuestion) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	size := 0
	for _, other := range l.left {
		size += len(other.request.Call) + len(other.request.Diff)
	}
	if len(l.left) >= maxLeft || size > maxLeftBytes {
		q.forget()
		return ErrBusy.Errorf("too many calls wait for approval, so this one was withdrawn and not sent").
			Next("Repeat the earlier ones first")
	}
	l.left = append(l.left, q)
	return ErrApprovalPending.Errorf("this call waits for a person's approval, and nothing was sent").
		Next("Tell the person, and repeat the same call to get the decision")
}

func isPending(err error) bool { return errors.Is(err, ErrApprovalPending) }

// An Asker can put a request that waits for approval to the person at the client's end.
// ctx ends when the call waits no longer. If the asker returns before that, the call
// fails at once with [ErrApprovalPending], and its request goes on waiting.
type Asker func(ctx context.Context, request approval.Request)

type askerKey struct{}

// WithAsker returns a context whose calls tell ask of what they wait for. It takes
// effect together with [Limits.Wait].
func WithAsker(ctx context.Context, ask Asker) context.Context {
	return context.WithValue(ctx, askerKey{}, ask)
}
