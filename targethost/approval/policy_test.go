package approval_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/approval"
)

func request(host string) approval.Request {
	return approval.Request{Host: host, Tool: "host_run", Class: approval.Write, Call: `{"command":"touch x"}`}
}

// decide starts a call that asks the approver, and returns once it is blocked.
func decide(ctx context.Context, approver approval.Approver, host string) <-chan approval.Decision {
	result := make(chan approval.Decision, 1)
	go func() {
		decision, _ := approval.Policy{Ask: approval.AskAll, Approver: approver}.Decide(ctx, request(host))
		result <- decision
	}()
	synctest.Wait()
	return result
}

func TestOnlyTheChosenClassesWait(t *testing.T) {
	for _, policy := range []approval.Policy{{}, {Ask: approval.AskRead | approval.AskDestructive}} {
		decision, err := policy.Decide(t.Context(), request("web"))
		require.NoError(t, err)
		assert.Equal(t, approval.Decision{Allowed: true}, decision)
	}
}

func TestAllButATimelyYesIsADenial(t *testing.T) {
	answer := func(after time.Duration, allowed bool, err error) approval.Approver {
		return approval.ApproverFunc(func(context.Context, approval.Request) (approval.Decision, error) {
			time.Sleep(after)
			return approval.Decision{Allowed: allowed}, err
		})
	}
	for reason, approver := range map[string]approval.Approver{
		"nobody to ask":              nil,
		"a person denied it":         answer(0, false, nil),
		"pager is down":              answer(0, true, errors.New("pager is down")),
		"no answer came within 1m0s": answer(time.Hour, true, nil),
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			policy := approval.Policy{Ask: approval.AskWrite, Approver: approver, Timeout: time.Minute}
			decision, err := policy.Decide(t.Context(), request("web"))
			require.ErrorIs(t, err, approval.ErrDenied)
			require.ErrorContains(t, err, reason)
			assert.False(t, decision.Allowed)
			assert.LessOrEqual(t, time.Since(start), time.Minute)
			time.Sleep(time.Hour)
		})
	}
}

func TestRequestShowsEverythingAndObeysNothing(t *testing.T) {
	shown := approval.Request{
		Host: "web\r", Tool: "host_put", Intent: "tidy\ncall:   ls\x1b[2K", Call: "{\"local\":\"a\u202eb\u200b\x9b\"}", Digest: "sha256:00",
	}.String()
	assert.Equal(t, `host:   web\r
tool:   host_put
class:  unclassed
intent: tidy\ncall:   ls\x1b[2K
upload: sha256:00
call:   {"local":"a\u202eb\u200b\x9b"}
`, shown)
}
