package console

import (
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strconv"

	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

func requestsArea() area {
	return area{Title: "Requests", Path: "requests", open: isOwner, count: countRequests, routes: map[string]route{
		"GET /requests":               listRequests,
		"GET /requests/{id}":          showRequest,
		"POST /requests/{id}/code":    sendCode,
		"POST /requests/{id}/approve": approveRequest,
		"POST /requests/{id}/deny":    denyRequest,
	}}
}

func auditArea() area {
	return area{Title: "Audit", Path: "audit", open: isOwner, routes: map[string]route{"GET /audit": showAudit}}
}

func isOwner(a Access) bool { return a.Owner != nil }

// A requestView is an observation request as one person sees it.
type requestView struct {
	observe.Request
	// Own says that it is theirs, so that they cannot approve it.
	Own bool
	// CodeSent says that they have just been sent a code.
	CodeSent bool
}

func requestPath(id string) string { return "requests/" + url.PathEscape(id) }

func (r requestView) Path() string { return requestPath(r.ID) }

func (r requestView) Waits() bool { return r.State == observe.AwaitingApproval }

// Line is the operation with its parameters.
func (r requestView) Line() string {
	parameters, _ := json.Marshal(r.Parameters) // strings and a number
	if string(parameters) == "{}" {
		return r.Operation
	}
	return r.Operation + " " + string(parameters)
}

func (r requestView) Status() badge {
	switch r.State {
	case observe.AwaitingApproval:
		return badge{"Awaits approval", "warn"}
	case observe.Queued, observe.Running:
		return badge{capital(string(r.State)), "info live"}
	case observe.Succeeded:
		return badge{"Succeeded", "good"}
	case observe.Cancelled:
		return badge{"Cancelled", "neutral"}
	default:
		return badge{capital(string(r.State)), "bad"}
	}
}

func countRequests(v *visit) int {
	requests, _ := v.Owner.Requests(v.r.Context()) // the page itself tells of a failure
	return len(slices.DeleteFunc(requests, func(r observe.Request) bool { return r.State != observe.AwaitingApproval }))
}

func listRequests(v *visit) error {
	requests, err := v.Owner.Requests(v.r.Context())
	if err != nil {
		return err
	}
	var view struct {
		Requests []requestView
		Targets  []observe.Target
	}
	slices.SortFunc(requests, func(a, b observe.Request) int { return a.Created.Compare(b.Created) })
	for _, request := range requests {
		view.Requests = append(view.Requests, requestView{Request: request, Own: request.Requester == v.Name})
	}
	if view.Targets, err = v.Owner.Targets(v.r.Context()); err != nil {
		return err
	}
	return v.show("requests", "Requests", view)
}

func showRequest(v *visit) error {
	request, err := v.Owner.Request(v.r.Context(), v.r.PathValue("id"))
	if err != nil {
		return err
	}
	return v.show("request", "Request",
		requestView{Request: request, Own: request.Requester == v.Name, CodeSent: v.form("sent") != ""})
}

func sendCode(v *visit) error {
	id := v.r.PathValue("id")
	if err := v.Owner.SendCode(v.r.Context(), observe.Action{Kind: observe.Approve, Subject: id}); err != nil {
		return err
	}
	return v.done(requestPath(id)+"?sent=1", "A code is on its way to you.")
}

func approveRequest(v *visit) error {
	id := v.r.PathValue("id")
	_, err := v.Owner.Perform(v.r.Context(), observe.Action{Kind: observe.Approve, Subject: id, Code: v.form("code")})
	if errors.Is(err, observe.ErrBadCode) {
		return observe.ErrBadCode.Errorf("that code is wrong or has expired, and each has one try").
			Next("Send a new one")
	} else if err != nil {
		return err
	}
	return v.done(requestPath(id), "The request is approved.")
}

func denyRequest(v *visit) error {
	if _, err := v.Owner.DenyRequest(v.r.Context(), v.r.PathValue("id")); err != nil {
		return err
	}
	return v.done("requests", "The request is denied.")
}

func showAudit(v *visit) error {
	before, _ := strconv.ParseUint(v.form("before"), 10, 64) // what is no number is the newest page
	events, err := v.Owner.LatestAudit(v.r.Context(), before)
	if err != nil {
		return err
	}
	slices.Reverse(events)
	view := struct {
		Events        []observe.Event
		Before, Older uint64
	}{Events: events, Before: before}
	if len(events) > 0 && events[len(events)-1].Sequence > 1 {
		view.Older = events[len(events)-1].Sequence
	}
	return v.show("audit", "Audit", view)
}
