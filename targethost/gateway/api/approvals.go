package api

import (
	"context"
	"net/http"
	"time"

	"github.com/hostlink-sdk/hostlink/targethost/approval"
)

// An Allowance lets a call go ahead. The zero value does so once.
type Allowance struct {
	// Covers, "call" or "class", makes the answer stand for later calls of the same run.
	Covers approval.Scope `json:"covers,omitempty"`
	// Seconds is how long it then stands.
	Seconds int32 `json:"seconds,omitempty"`
	// Sudo makes an answer for a class cover calls under sudo or as another user.
	Sudo bool `json:"sudo,omitempty"`
}

// Answer is [approval.Queue.Answer]. The log names the client's token in place of By.
func (c *Client) Answer(ctx context.Context, id string, answer approval.Answer) error {
	if !answer.Allow {
		return c.Deny(ctx, id, answer.Reason)
	}
	seconds := min(max(answer.For, 0), approval.MaxStanding+time.Second) / time.Second // what is out of range stays so
	return c.Do(ctx, http.MethodPost, "/v1/approvals"+segment(id)+"/allow",
		Allowance{Covers: answer.Covers, Seconds: int32(seconds), Sudo: answer.Sudo}, nil)
}

// Standing lists the answers that allow calls for a while, oldest first.
func (c *Client) Standing(ctx context.Context) ([]approval.Standing, error) {
	return call[[]approval.Standing](ctx, c, http.MethodGet, "/v1/approvals/standing", nil)
}

// Withdraw ends a standing answer.
func (c *Client) Withdraw(ctx context.Context, id string) error {
	return c.Do(ctx, http.MethodDelete, "/v1/approvals/standing"+segment(id), nil, nil)
}
