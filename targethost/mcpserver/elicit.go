package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hostlink-sdk/hostlink/internal/visible"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// An elicitor puts the requests of a queue to the person at a client.
type elicitor struct {
	queue *approval.Queue
	// shown holds the ids of the waiting requests whose dialog is open, or was closed.
	// A person who closed one is not shown it again.
	shown   sync.Map
	dialogs sync.WaitGroup
}

// canElicit holds on a stream alone. Over HTTP the client may be the agent itself.
func (s *Server) canElicit(ctx context.Context, request *mcp.CallToolRequest) bool {
	if s.elicitor.queue == nil || ctx.Value(streamKey{}) == nil {
		return false
	}
	client := request.ClientCapabilities()
	if client == nil || client.Elicitation == nil {
		return false
	}
	return client.Elicitation.Form != nil || client.Elicitation.URL == nil // to name no mode is to offer forms
}

// callAndElicit makes the call with the client as a listener, if it can be one. A client of the
// stateless protocol cannot be asked during a call: it is to get the returned requests in
// place of the result, and repeats the call with the answers.
func (s *Server) callAndElicit(ctx context.Context, d tools.Definition, request *mcp.CallToolRequest,
) (result string, toAsk mcp.InputRequestMap, err error) {
	if !s.canElicit(ctx, request) {
		result, err = s.call(ctx, d, request)
		return result, nil, err
	}
	e, stream := &s.elicitor, ctx.Value(streamKey{}).(context.Context)
	for id, response := range request.Params.InputResponses {
		if reply, ok := response.(*mcp.ElicitResult); ok {
			e.take(id, reply)
			e.showOnce(stream, id, func(context.Context) {}) // only now: a client can drop a dialog unanswered
		}
	}
	defer e.queue.Listen()()
	var found sync.Map // a call to many hosts can wait for several
	result, err = s.call(tools.WithAsker(ctx, func(waiting context.Context, asked approval.Request) {
		for pending := range e.queue.Watch(waiting) {
			if _, shown := e.shown.Load(pending.ID); shown || pending.Request != asked {
				continue
			}
			if request.ProtocolVersion() >= firstStateless {
				found.Store(pending.ID, dialog(pending))
				return
			}
			if e.showOnce(stream, pending.ID, func(open context.Context) { e.ask(open, request.Session, pending) }) {
				break
			}
		}
		<-waiting.Done()
	}), d, request)
	if err == nil || tools.FailureOf(err).Code != string(tools.ErrApprovalPending) {
		return result, nil, err
	}
	for id, form := range found.Range {
		if toAsk == nil {
			toAsk = mcp.InputRequestMap{}
		}
		toAsk[id.(string)] = form.(*mcp.ElicitParams)
	}
	return result, toAsk, err
}

func (e *elicitor) ask(ctx context.Context, client *mcp.ServerSession, pending approval.Pending) {
	reply, err := client.Elicit(ctx, dialog(pending))
	if err != nil {
		reply = &mcp.ElicitResult{Action: "cancel"}
	}
	e.take(pending.ID, reply)
}

// showOnce calls show with a context that ends when the request waits no more, so
// that an answer from elsewhere closes the dialog. It reports false if another was first.
func (e *elicitor) showOnce(stream context.Context, id string, show func(open context.Context)) bool {
	if _, shown := e.shown.LoadOrStore(id, true); shown {
		return false
	}
	e.dialogs.Go(func() {
		defer e.shown.Delete(id)
		open, end := e.queue.WhileWaiting(stream, id)
		defer end()
		show(open)
		<-open.Done()
	})
	return true
}

func (e *elicitor) waiting(id string) (approval.Pending, bool) {
	all := e.queue.List()
	if i := slices.IndexFunc(all, func(p approval.Pending) bool { return p.ID == id }); i >= 0 {
		return all[i], true
	}
	return approval.Pending{}, false
}

// take passes a client's reply on to the queue. It allows only what was chosen in so
// many words, since a client may accept a form that nobody saw.
func (e *elicitor) take(id string, reply *mcp.ElicitResult) {
	pending, waits := e.waiting(id)
	if !waits {
		return
	}
	answer := approval.Answer{Reason: "the question was declined in the MCP client"}
	offered := choices(pending.Request)
	chosen := slices.IndexFunc(offered, func(c choice) bool { return reply.Content["answer"] == c.label })
	switch {
	case reply.Action == "accept" && chosen >= 0:
		answer = offered[chosen].answer
	case reply.Action == "decline":
	case e.queue.HeardElsewhere(): // nothing was chosen, and it can be elsewhere
		return
	default:
		answer.Reason = "the MCP client closed the question unanswered; " +
			"hostlink approvals watch or hostlink console can take the answer instead"
	}
	answer.By = "MCP client"
	_ = e.queue.Answer(id, answer) // it fails if another answer came first
}

type choice struct {
	label  string
	answer approval.Answer
}

func choices(asked approval.Request) []choice {
	offered := []choice{{"Allow once", approval.Answer{Allow: true}}}
	if asked.OnlyOnce { // which a host key is, though it is then trusted for good
		offered[0].label = "Allow"
	}
	for _, scope := range asked.Scopes() {
		answer := asked.AllowFor(scope, approval.AWhile)
		offered = append(offered, choice{label(answer, asked), answer})
	}
	return append(offered, choice{label: "Deny"})
}

// label names sudo early, since Claude Code shows only 48 characters of a choice.
func label(answer approval.Answer, asked approval.Request) string {
	covers := ": this exact call"
	if answer.Covers == approval.SameClass {
		sudo := "no sudo"
		if answer.Sudo {
			sudo = "with sudo/user"
		}
		covers = fmt.Sprintf(", %s: %s calls on %s", sudo, asked.Class, asked.Host)
	}
	return visible.Line(fmt.Sprintf("Allow %.0f min%s", answer.For.Minutes(), covers))
}

// dialog returns the form for a request. Claude Code shows at most four lines of its
// message, each cut at the terminal's width, and one of the field's description.
func dialog(pending approval.Pending) *mcp.ElicitParams {
	var labels []string
	for _, c := range choices(pending.Request) {
		labels = append(labels, c.label)
	}
	enum, _ := json.Marshal(labels) // strings cannot fail
	return &mcp.ElicitParams{
		Mode:    "form",
		Message: strings.TrimSuffix(pending.Compact(), "\n"),
		RequestedSchema: json.RawMessage(`{"type":"object","required":["answer"],` +
			`"properties":{"answer":{"type":"string","title":"Your answer",` +
			`"description":"If the call is cut short here, see it whole with: hostlink approvals list",` +
			`"enum":` + string(enum) + `}}}`),
	}
}
