package gateway

import (
	"context"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/console"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

func (g *Gateway) newConsole() *console.Console {
	return console.New(console.Config{Path: api.ConsolePath, Host: g.addresses.certifies, Token: g.accessOf})
}

// CardURL returns the address of a waiting call's card in the console, which grants
// no entry. It is "" while the gateway is served on no port.
func (g *Gateway) CardURL(id string) string {
	for _, address := range g.publicAddresses() {
		if !strings.HasPrefix(address, "unix:") {
			return address + console.CardLink(api.ConsolePath, id)
		}
	}
	return ""
}

func (g *Gateway) consoleRoutes() []route {
	const summary = "Make a link that lets one browser into the console, with this token's rights"
	return []route{
		endpoint("POST /v1/console-links", api.Operator, summary, g.makeLink),
		endpoint("POST /v1/observe/console-links", api.Member, summary, g.makeLink),
	}
}

func (g *Gateway) makeLink(r *request, _ nothing) (api.ConsoleLink, error) {
	access, err := g.accessOf(r.Context(), mask.NewSecret("token", bearerToken(r.Request)))
	if err != nil {
		return api.ConsoleLink{}, err
	}
	return api.ConsoleLink{Path: g.console.Link(access), Addresses: g.publicAddresses()}, nil
}

// accessOf returns what a token opens in the console. The pages call the API with
// that token, so they meet its checks and are logged as any request is.
func (g *Gateway) accessOf(_ context.Context, token mask.Secret) (console.Access, error) {
	holder := g.keyring.holderOf(token.Reveal())
	if holder == nil || !opensConsole(holder.token) {
		return console.Access{}, api.ErrForbidden.Errorf("this token does not open the console").
			Next("Use an operator's, or a person's with the scope manage")
	}
	client, err := api.NewClient(api.Endpoint{Address: "http://localhost", Token: token, Transport: inProcess{g}})
	access := console.Access{Name: holder.token.Name, Revoked: holder.life.Done()}
	if holder.token.Role == api.Member {
		access.Owner = client
	} else {
		access.Operator, access.Runs = client, consoleRuns{client}
		access.Approvals = consoleApprovals{console.QueueApprovals(&g.approvals, g.originOf), client}
	}
	return access, err
}

// opensConsole keeps out every token that a program holds, an observing agent's too.
func opensConsole(token api.Token) bool {
	return token.Role == api.Operator ||
		token.Role == api.Member && token.Person && slices.Contains(token.Scopes, observe.ScopeManage)
}

func (g *Gateway) originOf(request approval.Request) console.Origin {
	placed := g.placed(approval.Pending{Request: request})
	if placed.Connection == "" { // its run has just ended
		return console.Origin{}
	}
	return console.Origin{
		Server: placed.Connection + " in " + placed.Workspace + "/" + string(placed.Environment), RunID: request.Run,
	}
}

// consoleApprovals reads the queue itself, and answers as one operator.
type consoleApprovals struct {
	console.Approvals
	operator *api.Client
}

func (c consoleApprovals) Answer(ctx context.Context, id string, answer approval.Answer) error {
	return c.operator.Answer(ctx, id, answer)
}

func (c consoleApprovals) Withdraw(ctx context.Context, id string) error {
	return c.operator.Withdraw(ctx, id)
}

// consoleRuns are the gateway's runs, as one operator reaches them.
type consoleRuns struct{ operator *api.Client }

func (c consoleRuns) List(ctx context.Context) (listed []console.Run, _ error) {
	runs, err := c.operator.Runs(ctx, api.Space{})
	slices.SortFunc(runs, func(a, b api.Run) int { return b.Started.Compare(a.Started) })
	for _, r := range runs {
		listed = append(listed, console.Run{
			ID: r.ID, Label: r.Settings.Label, Dir: r.Dir, Live: r.State == receipt.Open,
		})
	}
	return listed, err
}

func (c consoleRuns) Stop(ctx context.Context, id, _ string) error {
	_, err := c.operator.StopRun(ctx, id)
	return err
}
