package api

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"strconv"

	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

// The calls in this file take an operator's token.

// Hosts lists the saved hosts. What space leaves empty, it does not narrow.
func (c *Client) Hosts(ctx context.Context, space Space) ([]Host, error) {
	return call[[]Host](ctx, c, http.MethodGet, "/v1/hosts"+space.Query(), nil)
}

// Host returns one saved host.
func (c *Client) Host(ctx context.Context, space Space, name string) (Host, error) {
	return call[Host](ctx, c, http.MethodGet, "/v1/hosts"+segment(name)+space.Query(), nil)
}

// Scan returns the key that a server shows the gateway, which does not sign in.
func (c *Client) Scan(ctx context.Context, address string) (HostKey, error) {
	return call[HostKey](ctx, c, http.MethodPost, "/v1/scans", Scan{Address: address})
}

// AddHost signs in to a server once, and saves it if that works.
func (c *Client) AddHost(ctx context.Context, host NewHost) (Host, error) {
	return call[Host](ctx, c, http.MethodPost, "/v1/hosts", host)
}

// ChangeHost pins a host's key, or replaces its sign-in.
func (c *Client) ChangeHost(ctx context.Context, space Space, name string, change HostChange) (Host, error) {
	return call[Host](ctx, c, http.MethodPatch, "/v1/hosts"+segment(name)+space.Query(), change)
}

// RemoveHost removes a host, from the open runs too.
func (c *Client) RemoveHost(ctx context.Context, space Space, name string) error {
	return c.Do(ctx, http.MethodDelete, "/v1/hosts"+segment(name)+space.Query(), nil, nil)
}

// Secrets lists the stand-in secrets, without their values.
func (c *Client) Secrets(ctx context.Context, space Space) ([]Secret, error) {
	return call[[]Secret](ctx, c, http.MethodGet, "/v1/secrets"+space.Query(), nil)
}

// AddSecret binds a secret to hosts, for the runs that start from now on.
func (c *Client) AddSecret(ctx context.Context, secret NewSecret) (Secret, error) {
	return call[Secret](ctx, c, http.MethodPost, "/v1/secrets", secret)
}

// RemoveSecret removes a secret that no open run has.
func (c *Client) RemoveSecret(ctx context.Context, space Space, name string) error {
	return c.Do(ctx, http.MethodDelete, "/v1/secrets"+segment(name)+space.Query(), nil, nil)
}

// Runs lists the runs, the most recently used first.
func (c *Client) Runs(ctx context.Context, space Space) ([]Run, error) {
	return call[[]Run](ctx, c, http.MethodGet, "/v1/runs"+space.Query(), nil)
}

// StartRun starts a run, and returns its agent's token this once.
func (c *Client) StartRun(ctx context.Context, settings RunSettings) (StartedRun, error) {
	return call[StartedRun](ctx, c, http.MethodPost, "/v1/runs", settings)
}

// Run returns a run with up to limit of its latest calls.
func (c *Client) Run(ctx context.Context, id string, limit int) (Run, error) {
	return call[Run](ctx, c, http.MethodGet, "/v1/runs"+segment(id)+latest(limit), nil)
}

// StopRun ends a run and completes its receipt. It stays in the list.
func (c *Client) StopRun(ctx context.Context, id string) (Run, error) {
	return call[Run](ctx, c, http.MethodPost, "/v1/runs"+segment(id)+"/stop", nil)
}

// ChangeAsk changes which calls of a live run wait for an operator.
func (c *Client) ChangeAsk(ctx context.Context, id string, change AskChange) (Run, error) {
	return call[Run](ctx, c, http.MethodPatch, "/v1/runs"+segment(id)+"/ask", change)
}

// RemoveRun ends a run and completes its receipt. Its folder stays.
func (c *Client) RemoveRun(ctx context.Context, id string) (Run, error) {
	return call[Run](ctx, c, http.MethodDelete, "/v1/runs"+segment(id), nil)
}

// Network returns what a run may reach, with up to limit of its latest decisions.
func (c *Client) Network(ctx context.Context, id string, limit int) (Network, error) {
	return call[Network](ctx, c, http.MethodGet, "/v1/runs"+segment(id)+"/network"+latest(limit), nil)
}

// ChangeNetwork changes what a run may reach, and then answers as [Client.Network] does.
func (c *Client) ChangeNetwork(ctx context.Context, id string, change NetworkChange, limit int) (Network, error) {
	return call[Network](ctx, c, http.MethodPatch, "/v1/runs"+segment(id)+"/network"+latest(limit), change)
}

// Approvals lists the calls that wait, oldest first.
func (c *Client) Approvals(ctx context.Context, space Space) ([]Approval, error) {
	return call[[]Approval](ctx, c, http.MethodGet, "/v1/approvals"+space.Query(), nil)
}

// WatchApprovals yields the calls that wait for approval and then each new one,
// until ctx ends. Any other end of the stream is yielded as an error. What space
// leaves empty, it does not narrow.
func (c *Client) WatchApprovals(ctx context.Context, space Space) iter.Seq2[Approval, error] {
	return func(yield func(Approval, error) bool) {
		if err := c.watch(ctx, space, yield); err != nil && ctx.Err() == nil {
			yield(Approval{}, err)
		}
	}
}

func (c *Client) watch(ctx context.Context, space Space, yield func(Approval, error) bool) error {
	body, err := c.open(ctx, http.MethodGet, "/v1/approvals/watch"+space.Query(), nil)
	if err != nil {
		return err
	}
	defer body.Close()
	for lines := json.NewDecoder(body); ; {
		var pending Approval
		if err := lines.Decode(&pending); err != nil {
			return c.unanswered(err)
		}
		if !yield(pending, nil) {
			return nil
		}
	}
}

// Allow lets a call that waits go ahead, once.
func (c *Client) Allow(ctx context.Context, id string) error {
	return c.Do(ctx, http.MethodPost, "/v1/approvals"+segment(id)+"/allow", nil, nil)
}

// Deny refuses a call that waits. The agent is told the reason, which may be empty.
func (c *Client) Deny(ctx context.Context, id, reason string) error {
	return c.Do(ctx, http.MethodPost, "/v1/approvals"+segment(id)+"/deny", Denial{Reason: reason}, nil)
}

// Tokens lists operators' and members' tokens.
func (c *Client) Tokens(ctx context.Context) ([]Token, error) {
	return call[[]Token](ctx, c, http.MethodGet, "/v1/tokens", nil)
}

// IssueToken returns a new token's value, this once.
func (c *Client) IssueToken(ctx context.Context, token Token) (IssuedToken, error) {
	return call[IssuedToken](ctx, c, http.MethodPost, "/v1/tokens", token)
}

// RevokeToken shuts a token out, and ends its requests.
func (c *Client) RevokeToken(ctx context.Context, name string) error {
	return c.Do(ctx, http.MethodDelete, "/v1/tokens"+segment(name), nil, nil)
}

// Projects lists the workspaces that observation has been enabled for.
func (c *Client) Projects(ctx context.Context) ([]observe.Project, error) {
	return call[[]observe.Project](ctx, c, http.MethodGet, "/v1/observe/projects", nil)
}

// EnableObservation turns observation on for a workspace.
func (c *Client) EnableObservation(ctx context.Context, workspace string) error {
	return c.Do(ctx, http.MethodPut, "/v1/observe/projects"+segment(workspace), nil, nil)
}

// DisableObservation turns it off.
func (c *Client) DisableObservation(ctx context.Context, workspace string) error {
	return c.Do(ctx, http.MethodDelete, "/v1/observe/projects"+segment(workspace), nil, nil)
}

func latest(limit int) string { return "?limit=" + strconv.Itoa(limit) }
