package gateway

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

func (g *Gateway) approvalRoutes() []route {
	return []route{
		endpoint("GET /v1/approvals", api.Operator, "List the calls that wait, oldest first",
			func(r *request, _ nothing) ([]api.Approval, error) {
				waiting := []api.Approval{}
				for _, pending := range g.approvals.List() {
					if placed := g.placed(pending); r.lists(placed.Space) {
						waiting = append(waiting, placed)
					}
				}
				return waiting, nil
			}, spaceQuery()...),
		{
			pattern: "GET /v1/approvals/watch", role: api.Operator,
			summary: "Stream the calls that wait, and then each new one",
			query:   spaceQuery(), out: bodyType[api.Approval](), lines: true, serve: g.watchApprovals,
		},
		endpoint("POST /v1/approvals/{id}/allow", api.Operator, "Let a call go ahead, once or for a while",
			func(r *request, given api.Allowance) (nothing, error) {
				return nothing{}, g.approvals.Answer(r.PathValue("id"), approval.Answer{
					Allow: true, By: r.caller.Name,
					Covers: given.Covers, For: time.Duration(given.Seconds) * time.Second, Sudo: given.Sudo,
				})
			}),
		endpoint("GET /v1/approvals/standing", api.Operator, "List the answers that allow calls for a while",
			func(*request, nothing) ([]approval.Standing, error) {
				return append([]approval.Standing{}, g.approvals.Standing()...), nil
			}),
		endpoint("DELETE /v1/approvals/standing/{id}", api.Operator, "End a standing answer",
			func(r *request, _ nothing) (nothing, error) {
				return nothing{}, g.approvals.Withdraw(r.PathValue("id"))
			}),
		endpoint("POST /v1/approvals/{id}/deny", api.Operator, "Refuse a call",
			func(r *request, denial api.Denial) (nothing, error) {
				return nothing{}, g.approvals.Deny(r.PathValue("id"), r.caller.Name, denial.Reason)
			}),
	}
}

// OnApproval has hear told of each call that comes to wait, as [approval.Queue.Relay] does.
func (g *Gateway) OnApproval(hear func(context.Context, approval.Pending)) (stop func()) {
	return g.approvals.Relay(hear)
}

// placed adds where a call would go, unless its run has just ended.
func (g *Gateway) placed(pending approval.Pending) api.Approval {
	g.changing.Lock()
	defer g.changing.Unlock()
	waiting := api.Approval{Pending: pending}
	if r := g.runs[pending.Run]; r != nil {
		var addresses []string
		for name := range strings.SplitSeq(pending.Host, ",") {
			host := r.hosts[name].record()
			waiting.Space, addresses = host.Space, append(addresses, host.Address)
		}
		waiting.Connection = strings.Join(addresses, ",")
	}
	return waiting
}

// watchApprovals ignores a failed write, which also ends the request's context.
func (g *Gateway) watchApprovals(w http.ResponseWriter, r *request) error {
	w.Header().Set("Content-Type", "application/x-ndjson")
	control, lines := http.NewResponseController(w), json.NewEncoder(w)
	_ = control.Flush()
	for pending := range g.approvals.Watch(r.Context()) {
		if placed := g.placed(pending); r.lists(placed.Space) {
			_ = lines.Encode(placed)
			_ = control.Flush()
		}
	}
	return nil
}
