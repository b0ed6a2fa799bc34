//go:build unix

package console_test

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/broker"
	"github.com/hostlink-sdk/hostlink/targethost/connector"
	"github.com/hostlink-sdk/hostlink/targethost/gateway"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

// A site is a real gateway with one server within its reach.
type site struct {
	t        *testing.T
	ctx      context.Context
	server   *hosttest.Server
	gateway  *gateway.Gateway
	address  string
	operator *api.Client
	codes    chan string
	log      *os.File
}

func newSite(t *testing.T) *site {
	t.Helper()
	s := &site{t: t, ctx: t.Context(), server: hosttest.Serve(t, hosttest.Options{}), codes: make(chan string, 1)}
	dir, link := t.TempDir(), s.server.Config()
	var err error
	s.log, err = os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.log.Close()) })
	s.gateway, err = gateway.Open(s.ctx, gateway.Config{
		Dir: dir, Policy: link.Policy, Dial: link.Dial, Notifier: s, Log: slog.New(slog.NewTextHandler(s.log, nil)),
	})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.gateway.Close()) })
	s.address = s.listen(gateway.ListenOptions{})
	token, err := os.ReadFile(filepath.Join(dir, api.TokenFile))
	require.NoError(t, err)
	s.operator = s.client(mask.NewSecret("", strings.TrimSpace(string(token))))
	return s
}

func (s *site) listen(options gateway.ListenOptions) string {
	listener, err := gateway.Listen("127.0.0.1:0", options)
	require.NoError(s.t, err)
	var serving sync.WaitGroup
	serving.Go(func() { assert.NoError(s.t, s.gateway.Serve(s.ctx, listener)) })
	s.t.Cleanup(serving.Wait)
	return listener.Address()
}

func (s *site) Notify(_ context.Context, notice broker.Notice) error {
	s.codes <- notice.Code.Reveal()
	return nil
}

func (s *site) client(token mask.Secret) *api.Client {
	client, err := api.NewClient(api.Endpoint{Address: s.address, Token: token})
	require.NoError(s.t, err)
	s.t.Cleanup(client.Close)
	return client
}

func (s *site) issue(token api.Token) mask.Secret {
	issued, err := s.operator.IssueToken(s.ctx, token)
	require.NoError(s.t, err)
	return issued.Value
}

func member(name string, person bool, scopes ...observe.Scope) api.Token {
	return api.Token{Name: name, Role: api.Member, Person: person, Scopes: scopes}
}

func (s *site) link(client *api.Client) string {
	link, err := client.ConsoleURL(s.ctx)
	require.NoError(s.t, err)
	return link
}

func (s *site) saveHost(name, workdir string) {
	link := s.server.Config()
	_, err := s.operator.AddHost(s.ctx, api.NewHost{
		Name: name, Address: link.Address.String(), Fingerprint: link.HostKeys.Pin, Workdir: workdir,
		SignIn: api.SignIn{Password: s.server.SignIn().Password},
	})
	require.NoError(s.t, err)
}

// startRun returns a run, and its agent's way to run a command, which gives the failure's code or "".
func (s *site) startRun(settings api.RunSettings) (api.StartedRun, func(host, command string) string) {
	run, err := s.operator.StartRun(s.ctx, settings)
	require.NoError(s.t, err)
	client := s.client(run.Token)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(s.ctx, &mcp.StreamableClientTransport{
		Endpoint: client.URL(api.MCPPath), HTTPClient: &http.Client{Transport: client}, MaxRetries: -1,
	}, nil)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = session.Close() }) // the run may be gone
	return run, func(host, command string) string {
		result, err := session.CallTool(s.ctx,
			&mcp.CallToolParams{Name: "host_run", Arguments: map[string]string{"host": host, "command": command}})
		if err != nil {
			return "transport"
		}
		var failure struct{ Code string }
		assert.NoError(s.t, json.Unmarshal([]byte(result.Content[0].(*mcp.TextContent).Text), &failure))
		return failure.Code
	}
}

// mockGate answers any grant with $OUTPUT. The grant's ID opens its fourth part.
const mockGate = `id=$(cut -d. -f4 | cut -c1-48 | base64 -d | cut -d'"' -f4)
printf '{"hostlink_gate":1,"answer":{"grant":"%s","authority":1,"output":"%s"}}' "$id" "$OUTPUT"`

// observe enrols the target web, whose gate prints output. It returns the owner's token, and a way to ask as an agent.
func (s *site) observe(output string) (mask.Secret, func(reason string) string) {
	t := s.t
	require.NoError(t, s.operator.EnableObservation(s.ctx, "default"))
	token := s.issue(member("alice", true, observe.ScopeManage))
	owner, agent := s.client(token), s.client(s.issue(member("triage", false, observe.ScopeRequest)))
	target := hosttest.Serve(t, hosttest.Options{
		ForcedCommand: mockGate, Env: []string{"OUTPUT=" + base64.StdEncoding.EncodeToString([]byte(output))},
	}).Config()
	carrier := connector.Connector{
		Broker: owner, IdentityFile: filepath.Join(t.TempDir(), "identity"), Targets: map[string]targethost.Config{"web": target},
	}
	invitation, err := owner.InviteConnector(s.ctx, "dc1")
	require.NoError(t, err)
	require.NoError(t, owner.AddTarget(s.ctx, "web", "dc1"))
	require.NoError(t, carrier.Enrol(s.ctx, invitation.Token))
	require.NoError(t, carrier.Probe(s.ctx, "web"))
	confirm := observe.Action{Kind: observe.Confirm, Subject: "web", HostKey: target.HostKeys.Pin}
	require.NoError(t, owner.SendCode(s.ctx, confirm))
	confirm.Code = <-s.codes
	_, err = owner.Perform(s.ctx, confirm)
	require.NoError(t, err)
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, carrier.Run(s.ctx)) })
	t.Cleanup(running.Wait)
	return token, func(reason string) string {
		var request observe.Request
		require.Eventually(t, func() bool { // until the connector is online
			request, err = agent.Submit(s.ctx, observe.Submission{
				Query: observe.Query{Target: "web", Operation: "host.load", Reason: reason}, IdempotencyKey: reason,
			})
			return err == nil
		}, time.Minute, 5*time.Millisecond)
		return request.ID
	}
}

func TestGatewayGivesEachTokenItsOwnPagesAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.saveHost("web", "")
	run, _ := s.startRun(api.RunSettings{})
	ownerToken, ask := s.observe("")
	request := "requests/" + ask("why not")

	for name, token := range map[string]mask.Secret{
		"a run's agent":          run.Token,
		"a program that manages": s.issue(member("bot", false, observe.ScopeManage)),
		"a person who only asks": s.issue(member("bob", true, observe.ScopeRequest)),
		"nobody":                 {},
	} {
		status, _ := newReader(t).send(s.address+"/console/enter", url.Values{"token": {token.Reveal()}})
		assert.Equal(t, http.StatusUnauthorized, status, name)
		_, err := s.client(token).ConsoleURL(s.ctx)
		require.Error(t, err, name)
	}

	operator := enter(t, s.link(s.client(s.issue(api.Token{Name: "ann", Role: api.Operator}))))
	owner := enter(t, s.link(s.client(ownerToken)))
	for path, holder := range map[string]*reader{
		"approvals": operator, "runs": operator, "hosts": operator, "hosts/default/test/web": operator,
		"runs/" + run.ID: operator, "runs/" + run.ID + "/network": operator,
		"requests": owner, request: owner, "audit": owner,
	} {
		for _, r := range []*reader{operator, owner} {
			status, _ := r.send(path, nil)
			assert.Equal(t, r == holder, status == http.StatusOK, path)
		}
	}
	for path, stranger := range map[string]*reader{
		"runs/" + run.ID + "/stop": owner, "runs/" + run.ID + "/ask": owner, "hosts/default/test/web/remove": owner,
		request + "/deny": operator, request + "/code": operator,
	} {
		status, _ := stranger.send(path, url.Values{})
		assert.Equal(t, http.StatusNotFound, status, path)
	}

	card := s.gateway.CardURL("abc")
	assert.Equal(t, s.address+"/console/?card=abc", card)
	assert.Contains(t, newReader(t).page(card), "Sign in to the console")

	require.NoError(t, s.operator.RevokeToken(s.ctx, "ann"))
	status, _ := operator.send("hosts", nil)
	assert.Equal(t, http.StatusUnauthorized, status)
}

func TestGatewayLogsTheAnswersGivenInItsConsole(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.saveHost("web", "")
	_, run := s.startRun(api.RunSettings{Ask: approval.AskAll})
	r := enter(t, s.link(s.client(s.issue(api.Token{Name: "ann", Role: api.Operator}))))
	waiting, ran := make(chan string, 1), make(chan string, 1)
	defer s.gateway.OnApproval(func(_ context.Context, pending approval.Pending) { waiting <- pending.ID })()
	go func() { ran <- run("web", "true") }()

	id := <-waiting
	status, page := r.send("approvals/"+id+"/allow-for", url.Values{"covers": {"class"}, "for": {"15m"}})
	require.Equal(t, http.StatusOK, status, page)
	assert.Empty(t, <-ran)
	status, page = r.send(regexp.MustCompile(`approvals/[^/]+/withdraw`).FindString(page), url.Values{})
	require.Equal(t, http.StatusOK, status, page)

	log, err := os.ReadFile(s.log.Name())
	require.NoError(t, err)
	assert.Contains(t, string(log), "by=ann method=POST path=/v1/approvals/"+id+"/allow")
	assert.Contains(t, string(log), "by=ann method=DELETE path=/v1/approvals/standing/")
}

func TestGatewaysConsoleIsServedUnderItsCertificatesNames(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(nil) // for its certificate, which is for example.com
	defer lender.Close()
	certificate := lender.TLS.Certificates[0]
	certificate.Leaf = lender.Certificate()
	address := newSite(t).listen(gateway.ListenOptions{TLS: &tls.Config{Certificates: []tls.Certificate{certificate}}})
	r := &reader{t: t, client: lender.Client()}
	for host, want := range map[string]int{"example.com": http.StatusOK, "other.test": http.StatusMisdirectedRequest} {
		status, _ := r.send(address+"/console/", nil, "Host", host)
		assert.Equal(t, want, status, host)
	}
}
