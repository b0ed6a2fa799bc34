package console

import (
	"context"
	"net/url"
	"regexp"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
)

// Approvals is where the console finds what waits for a person. Its other methods are
// those of an [approval.Queue].
type Approvals interface {
	Inbox(ctx context.Context) Inbox
	Answer(ctx context.Context, id string, answer approval.Answer) error
	Withdraw(ctx context.Context, id string) error
	Reply(ctx context.Context, id, text string) error
}

// An Inbox is what waits, and the answers that stand. Each list is oldest first.
type Inbox struct {
	Calls     []Waiting
	Questions []approval.Question
	Standing  []approval.Standing
}

// Waiting is a call that waits, and where it belongs.
type Waiting struct {
	approval.Pending
	Origin
}

// An Origin says more of a request than it does itself. Any field may be empty.
type Origin struct {
	// Server is where the call would go, such as user@host:port.
	Server string
	// RunID is the ID of its [Run].
	RunID string
}

// QueueApprovals returns the approvals of one queue. describe may be nil.
func QueueApprovals(queue *approval.Queue, describe func(approval.Request) Origin) Approvals {
	return queueApprovals{queue, describe}
}

type queueApprovals struct {
	queue    *approval.Queue
	describe func(approval.Request) Origin
}

func (q queueApprovals) Inbox(context.Context) Inbox {
	inbox := Inbox{Questions: q.queue.Questions(), Standing: q.queue.Standing()}
	for _, pending := range q.queue.List() {
		waiting := Waiting{Pending: pending}
		if q.describe != nil {
			waiting.Origin = q.describe(pending.Request)
		}
		inbox.Calls = append(inbox.Calls, waiting)
	}
	return inbox
}

func (q queueApprovals) Answer(_ context.Context, id string, answer approval.Answer) error {
	return q.queue.Answer(id, answer)
}

func (q queueApprovals) Withdraw(_ context.Context, id string) error { return q.queue.Withdraw(id) }

func (q queueApprovals) Reply(_ context.Context, id, text string) error {
	return q.queue.Reply(id, text)
}

func approvalsArea() area {
	return area{
		Title: "Approvals", Path: "approvals", open: func(a Access) bool { return a.Approvals != nil },
		count: func(v *visit) int {
			inbox := v.Approvals.Inbox(v.r.Context())
			return len(inbox.Calls) + len(inbox.Questions)
		},
		routes: map[string]route{
			"GET /approvals":                 listApprovals,
			"POST /approvals/{id}/allow":     allowOnce,
			"POST /approvals/{id}/allow-for": allowForAWhile,
			"POST /approvals/{id}/deny":      deny,
			"POST /approvals/{id}/withdraw":  withdraw,
			"POST /approvals/{id}/reply":     reply,
		},
	}
}

func listApprovals(v *visit) error {
	inbox := v.Approvals.Inbox(v.r.Context())
	page := struct {
		Cards     []card
		Questions []question
		Standing  []approval.Standing
	}{Standing: inbox.Standing}
	for _, waiting := range inbox.Calls {
		page.Cards = append(page.Cards, newCard(waiting))
	}
	for _, asked := range inbox.Questions {
		page.Questions = append(page.Questions, question{asked})
	}
	return v.show("approvals", "Approvals", page)
}

func (v *visit) answer(answer approval.Answer, notice string) error {
	answer.By = v.Name
	if err := v.Approvals.Answer(v.r.Context(), v.r.PathValue("id"), answer); err != nil {
		return err
	}
	return v.done("approvals", notice)
}

func allowOnce(v *visit) error { return v.answer(approval.Answer{Allow: true}, "Allowed once.") }

func deny(v *visit) error { return v.answer(approval.Answer{Reason: v.form("reason")}, "Denied.") }

func allowForAWhile(v *visit) error {
	answer, known := map[string]approval.Answer{
		"call":       {Covers: approval.SameCall},
		"class":      {Covers: approval.SameClass},
		"class-sudo": {Covers: approval.SameClass, Sudo: true},
	}[v.form("covers")]
	while, err := time.ParseDuration(v.form("for"))
	if !known || err != nil {
		return fault.BadArguments.Errorf("the answer does not say what it covers, and for how long").Next("Choose both")
	}
	answer.Allow, answer.For = true, while
	return v.answer(answer, "Allowed for "+duration(while)+".")
}

func withdraw(v *visit) error {
	if err := v.Approvals.Withdraw(v.r.Context(), v.r.PathValue("id")); err != nil {
		return err
	}
	return v.done("approvals", "Withdrawn. Such calls wait again.")
}

func reply(v *visit) error {
	// Not trimmed, as it may be a password.
	if err := v.Approvals.Reply(v.r.Context(), v.r.PathValue("id"), v.r.PostFormValue("reply")); err != nil {
		return err
	}
	return v.done("approvals", "Done.")
}

// A question is what a server asks or says during a sign-in.
type question struct{ approval.Question }

// webLink finds links that are HTTPS and plain ASCII, so that they go where they seem to.
var webLink = regexp.MustCompile(`https://[\w.:-]+(/[\w./?#&=%+~:-]*[\w/=-])?`)

func (q question) Links() (links []*url.URL) {
	for _, text := range webLink.FindAllString(q.Text, 3) {
		if link, err := url.Parse(text); err == nil {
			links = append(links, link)
		}
	}
	return links
}
