package approval_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/approval"
)

var edit = approval.Request{
	Run: "nightly", Host: "web,db", Pin: "SHA256:w,SHA256:d", Tool: "host_edit", Class: approval.Write,
	Intent: "fix", Call: `{"intent":"fix","path":"a"}`, Diff: "-a\n+b\n",
}

// answered returns a queue in which request has had the answer, and nobody listens any more.
func answered(t *testing.T, request approval.Request, answer approval.Answer) (*approval.Queue, error) {
	t.Helper()
	queue := &approval.Queue{Heard: func() bool { return false }}
	defer queue.Listen()()
	go func() { _, _ = queue.Approve(t.Context(), request) }()
	synctest.Wait()
	return queue, queue.Answer(queue.List()[0].ID, answer)
}

func TestWhatAStandingAnswerCovers(t *testing.T) {
	type R = approval.Request
	for name, c := range map[string]struct {
		change                     func(*R)
		call, class, classWithSudo bool
	}{
		"the same":        {func(*R) {}, true, true, true},
		"another intent":  {func(r *R) { r.Intent, r.Call = "again", `{"intent":"again","path":"a"}` }, true, true, true},
		"no intent":       {func(r *R) { r.Intent, r.Call = "", `{"path":"a"}` }, true, true, true},
		"another path":    {func(r *R) { r.Call = `{"intent":"fix","path":"b"}` }, false, true, true},
		"another diff":    {func(r *R) { r.Diff = "-c\n+b\n" }, false, true, true},
		"another upload":  {func(r *R) { r.Digest = "sha256:1" }, false, true, true},
		"one of the two":  {func(r *R) { r.Host, r.Pin = "db", "SHA256:d" }, false, true, true},
		"sudo":            {func(r *R) { r.Sudo = true }, false, false, true},
		"a further host":  {func(r *R) { r.Host += ",mail" }, false, false, false},
		"another key":     {func(r *R) { r.Pin = "SHA256:w,SHA256:new" }, false, false, false},
		"another run":     {func(r *R) { r.Run = "weekly" }, false, false, false},
		"a namesake run":  {func(r *R) { r.RunKey = "other" }, false, false, false},
		"another class":   {func(r *R) { r.Class = approval.Destructive }, false, false, false},
		"a found secret":  {func(r *R) { r.Found = "in .env" }, false, false, false},
		"asked each time": {func(r *R) { r.OnlyOnce = true }, false, false, false},
	} {
		for answer, covered := range map[approval.Answer]bool{
			{Covers: approval.SameCall}:              c.call,
			{Covers: approval.SameClass}:             c.class,
			{Covers: approval.SameClass, Sudo: true}: c.classWithSudo,
		} {
			synctest.Test(t, func(t *testing.T) {
				answer.Allow, answer.For = true, time.Hour
				queue, err := answered(t, edit, answer)
				require.NoError(t, err)
				later := edit
				c.change(&later)
				decision, _ := queue.Approve(t.Context(), later)
				assert.Equal(t, covered, decision.Allowed, "%s, after %+v", name, answer)
			})
		}
	}
}

func TestAStandingAnswerEnds(t *testing.T) {
	for name, end := range map[string]func(*approval.Queue){
		"in time":   func(*approval.Queue) { time.Sleep(time.Hour) },
		"withdrawn": func(q *approval.Queue) { require.NoError(t, q.Withdraw(q.Standing()[0].ID)) },
		"void":      func(q *approval.Queue) { q.Void("pinned anew", func(approval.Request) bool { return true }) },
	} {
		synctest.Test(t, func(t *testing.T) {
			queue, err := answered(t, edit, edit.AllowFor(approval.SameClass, time.Hour))
			require.NoError(t, err)
			end(queue)
			decision, _ := queue.Approve(t.Context(), edit)
			assert.False(t, decision.Allowed, name)
			assert.Empty(t, queue.Standing(), name)
		})
	}
}

func TestAnAnswerThatDoesNotFitLeavesTheRequestWaiting(t *testing.T) {
	for answer, request := range map[approval.Answer]approval.Request{
		{Allow: true, For: time.Hour}:                                        edit,
		{Allow: true, Covers: approval.SameCall}:                             edit,
		{Allow: true, Covers: "host", For: time.Hour}:                        edit,
		{Covers: approval.SameCall, For: time.Hour}:                          edit,
		{Allow: true, Covers: approval.SameCall, For: 25 * time.Hour}:        edit,
		{Allow: true, Covers: approval.SameCall, For: time.Hour, Sudo: true}: edit,
		{Allow: true, Covers: approval.SameCall, For: time.Hour}:             {OnlyOnce: true},
		{Allow: true, Covers: approval.SameClass, For: time.Hour}:            {Class: approval.Unclassed},
	} {
		synctest.Test(t, func(t *testing.T) {
			queue, err := answered(t, request, answer)
			require.ErrorIs(t, err, approval.ErrBadArguments, "%+v", answer)
			assert.Len(t, queue.List(), 1)
		})
	}
}

func TestAPanicInAnApproverIsADenial(t *testing.T) {
	policy := approval.Policy{Ask: approval.AskAll, Approver: approval.ApproverFunc(
		func(context.Context, approval.Request) (approval.Decision, error) { panic("hunter2") })}
	_, err := policy.Decide(t.Context(), edit)
	require.ErrorIs(t, err, approval.ErrDenied)
	assert.NotContains(t, err.Error(), "hunter2")
}
