package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/wait"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

// The calls in this file take a member's token, which decides the workspace.

// Project returns the workspace that the token is for.
func (c *Client) Project(ctx context.Context) (observe.Project, error) {
	return call[observe.Project](ctx, c, http.MethodGet, "/v1/observe/project", nil)
}

// AwaitProbe returns once a target's connector has met its gate. It waits for an
// hour at most, as a gate's bootstrap does.
func (c *Client) AwaitProbe(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	for {
		targets, err := c.Targets(ctx)
		if err != nil || slices.ContainsFunc(targets, func(t observe.Target) bool { return t.Name == name && t.Probed }) {
			return err
		}
		wait.For(ctx, time.Second) // once ctx has ended, the next request says so
	}
}

// Operations lists what can be asked for, with the schemas.
func (c *Client) Operations(ctx context.Context) ([]observe.Operation, error) {
	return call[[]observe.Operation](ctx, c, http.MethodGet, "/v1/observe/operations", nil)
}

// Policy returns the workspace's policy.
func (c *Client) Policy(ctx context.Context) (observe.Policy, error) {
	return call[observe.Policy](ctx, c, http.MethodGet, "/v1/observe/policy", nil)
}

// SetPolicy replaces it, or fails with [observe.ErrCodeNeeded] if that takes [Client.Perform].
func (c *Client) SetPolicy(ctx context.Context, policy observe.Policy) (observe.Policy, error) {
	return call[observe.Policy](ctx, c, http.MethodPut, "/v1/observe/policy", policy)
}

// Connectors lists the connectors.
func (c *Client) Connectors(ctx context.Context) ([]observe.Connector, error) {
	return call[[]observe.Connector](ctx, c, http.MethodGet, "/v1/observe/connectors", nil)
}

// InviteConnector returns a token to enrol or rotate a connector, this once.
func (c *Client) InviteConnector(ctx context.Context, name string) (observe.Invitation, error) {
	return call[observe.Invitation](ctx, c, http.MethodPost, "/v1/observe/connectors"+segment(name)+"/invitation", nil)
}

// RevokeConnector stops a connector and all its targets.
func (c *Client) RevokeConnector(ctx context.Context, name string) error {
	return c.Do(ctx, http.MethodDelete, "/v1/observe/connectors"+segment(name), nil, nil)
}

// Targets lists the servers that can be observed.
func (c *Client) Targets(ctx context.Context) ([]observe.Target, error) {
	return call[[]observe.Target](ctx, c, http.MethodGet, "/v1/observe/targets", nil)
}

// AddTarget starts a target's enrolment behind a connector.
func (c *Client) AddTarget(ctx context.Context, name, connector string) error {
	return c.Do(ctx, http.MethodPut, "/v1/observe/targets"+segment(name), observe.Placement{Connector: connector}, nil)
}

// RevokeTarget stops all work on a target.
func (c *Client) RevokeTarget(ctx context.Context, name string) error {
	return c.Do(ctx, http.MethodDelete, "/v1/observe/targets"+segment(name), nil, nil)
}

// Preview checks a request without making it.
func (c *Client) Preview(ctx context.Context, query observe.Query) (observe.Preview, error) {
	return call[observe.Preview](ctx, c, http.MethodPost, "/v1/observe/previews", query)
}

// Submit makes a request.
func (c *Client) Submit(ctx context.Context, submission observe.Submission) (observe.Request, error) {
	return call[observe.Request](ctx, c, http.MethodPost, "/v1/observe/requests", submission)
}

// Requests lists the unfinished requests.
func (c *Client) Requests(ctx context.Context) ([]observe.Request, error) {
	return call[[]observe.Request](ctx, c, http.MethodGet, "/v1/observe/requests", nil)
}

// Request returns a request as it is now.
func (c *Client) Request(ctx context.Context, id string) (observe.Request, error) {
	return call[observe.Request](ctx, c, http.MethodGet, "/v1/observe/requests"+segment(id), nil)
}

// CancelRequest ends a request of one's own.
func (c *Client) CancelRequest(ctx context.Context, id string) (observe.Request, error) {
	return call[observe.Request](ctx, c, http.MethodPost, "/v1/observe/requests"+segment(id)+"/cancel", nil)
}

// DenyRequest refuses a request that awaits approval.
func (c *Client) DenyRequest(ctx context.Context, id string) (observe.Request, error) {
	return call[observe.Request](ctx, c, http.MethodPost, "/v1/observe/requests"+segment(id)+"/deny", nil)
}

// DeleteTranscript deletes a request's unmasked output, and keeps the audit.
func (c *Client) DeleteTranscript(ctx context.Context, id string) error {
	return c.Do(ctx, http.MethodDelete, "/v1/observe/transcripts"+segment(id), nil, nil)
}

// SendCode has the gateway's notifier send a person the code for an action.
func (c *Client) SendCode(ctx context.Context, action observe.Action) error {
	return c.Do(ctx, http.MethodPost, "/v1/observe/codes", action, nil)
}

// Perform carries out an action that has its code.
func (c *Client) Perform(ctx context.Context, action observe.Action) (observe.Outcome, error) {
	return call[observe.Outcome](ctx, c, http.MethodPost, "/v1/observe/actions", action)
}

// Await returns an observation request once it has ended, as each does when its
// time is up.
func (c *Client) Await(ctx context.Context, id string) (observe.Request, error) {
	for {
		var request observe.Request
		err := c.Do(ctx, http.MethodGet, "/v1/observe/requests"+segment(id)+"?wait=25", nil, &request)
		if err != nil || request.State.Ended() {
			return request, err
		}
	}
}

// LatestAudit returns the last 100 events before a sequence number, oldest first.
// With zero, they are the last of all.
func (c *Client) LatestAudit(ctx context.Context, before uint64) ([]observe.Event, error) {
	return call[[]observe.Event](ctx, c, http.MethodGet, fmt.Sprint("/v1/observe/audit/latest?before=", before), nil)
}

// Audit returns all of the observation audit's events after a sequence number.
func (c *Client) Audit(ctx context.Context, after uint64) ([]observe.Event, error) {
	var events []observe.Event
	for {
		var page []observe.Event
		if err := c.Do(ctx, http.MethodGet, fmt.Sprint("/v1/observe/audit?after=", after), nil, &page); err != nil {
			return nil, err
		}
		if len(page) == 0 {
			return events, nil
		}
		events, after = append(events, page...), page[len(page)-1].Sequence
	}
}
