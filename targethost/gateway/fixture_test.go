package gateway_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/gateway"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

// A fleet is embedded servers by name, with the resolver and the dialer that
// reach them and nothing else.
type fleet map[string]*hosttest.Server

func (f fleet) LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error) {
	for name, server := range f {
		if host == name+".test" {
			return server.LookupNetIP(ctx, network, host)
		}
	}
	return nil, &net.DNSError{Name: host, IsNotFound: true}
}

func (f fleet) dial(ctx context.Context, network, address string) (net.Conn, error) {
	for _, server := range f {
		if server.Addr().String() == address {
			return server.DialContext(ctx, network, address)
		}
	}
	return nil, errors.New("not one of the test's servers")
}

// A site is a serving gateway, its operator and the servers within its reach.
type site struct {
	t        *testing.T
	servers  fleet
	config   gateway.Config
	gateway  *gateway.Gateway
	address  string
	operator *api.Client
	stop     func()
}

// newSite makes its test parallel.
func newSite(t *testing.T, names ...string) *site {
	t.Helper()
	t.Parallel()
	s := &site{t: t, servers: fleet{}}
	for _, name := range names {
		s.serve(name, hosttest.Options{})
	}
	s.config = gateway.Config{Dir: t.TempDir(), Dial: s.servers.dial}
	s.config.Policy.Resolver = s.servers
	s.open()
	return s
}

func (s *site) serve(name string, options hosttest.Options) {
	options.Name = name + ".test"
	server := hosttest.Serve(s.t, options)
	s.servers[name] = server
}

// open logs into the gateway's folder, so that leavesNo searches the log too.
func (s *site) open() {
	t := s.t
	log, err := os.OpenFile(filepath.Join(s.config.Dir, "test.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	require.NoError(t, err)
	s.config.Log = slog.New(slog.NewTextHandler(log, nil))
	g, err := gateway.Open(t.Context(), s.config)
	require.NoError(t, err)
	listener, err := gateway.Listen("127.0.0.1:0", gateway.ListenOptions{})
	require.NoError(t, err)
	served := make(chan error, 1)
	go func() { served <- g.Serve(context.WithoutCancel(t.Context()), listener) }()
	s.stop = sync.OnceFunc(func() { assert.NoError(t, errors.Join(g.Close(), <-served, log.Close())) })
	t.Cleanup(s.stop)
	s.gateway, s.address = g, listener.Address()
	s.operator = s.client(s.operatorToken())
}

func (s *site) restart() {
	s.stop()
	s.open()
}

func (s *site) operatorToken() string {
	token, err := os.ReadFile(filepath.Join(s.config.Dir, api.TokenFile))
	require.NoError(s.t, err)
	return string(bytes.TrimSpace(token))
}

func (s *site) client(token string) *api.Client {
	client, err := api.NewClient(api.Endpoint{Address: s.address, Token: mask.NewSecret("", token)})
	require.NoError(s.t, err)
	s.t.Cleanup(client.Close)
	return client
}

func (s *site) try(method, path string, in any) error {
	return s.operator.Do(s.t.Context(), method, path, in, nil)
}

func ask[Out any](s *site, method, path string, in any) (out Out) {
	s.t.Helper()
	require.NoError(s.t, s.operator.Do(s.t.Context(), method, path, in, &out))
	return out
}

func (s *site) fingerprint(name string) string {
	return ssh.FingerprintSHA256(s.servers[name].HostKeys()[0])
}

func (s *site) password(name string) string { return s.servers[name].SignIn().Password.Reveal() }

func (s *site) newHost(name string) api.NewHost {
	server := s.servers[name]
	return api.NewHost{
		Name: name, Address: server.Config().Address.String(), Fingerprint: s.fingerprint(name),
		SignIn: api.SignIn{Key: server.SignIn().Keys[0].PEM, SudoPassword: mask.NewSecret("", s.password(name))},
	}
}

func (s *site) save(space api.Space, names ...string) *site {
	s.t.Helper()
	for _, name := range names {
		host := s.newHost(name)
		host.Space = space
		require.NoError(s.t, s.try("POST", "/v1/hosts", host))
	}
	return s
}

// savedSite has all of its servers saved in the default space.
func savedSite(t *testing.T, names ...string) *site {
	t.Helper()
	return newSite(t, names...).save(api.Space{}, names...)
}

// leavesNo checks every file of the gateway.
func (s *site) leavesNo(secrets ...string) {
	require.NoError(s.t, filepath.WalkDir(s.config.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		for _, secret := range secrets {
			assert.False(s.t, bytes.Contains(data, []byte(secret)), path)
		}
		return err
	}))
}

// nextApproval waits until a call does.
func (s *site) nextApproval() api.Approval {
	s.t.Helper()
	for pending, err := range s.operator.WatchApprovals(s.t.Context(), api.Space{}) {
		require.NoError(s.t, err)
		return pending
	}
	panic("the test has ended")
}

// A visitor is an agent with a real MCP client.
type visitor struct {
	api.StartedRun
	t       *testing.T
	client  *api.Client
	session *mcp.ClientSession
}

func (s *site) start(settings api.RunSettings) *visitor {
	s.t.Helper()
	v := &visitor{t: s.t, StartedRun: ask[api.StartedRun](s, "POST", "/v1/runs", settings)}
	v.connect(s.client(v.Token.Reveal()))
	return v
}

func (v *visitor) connect(client *api.Client) {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(v.t.Context(),
		&mcp.StreamableClientTransport{Endpoint: client.URL(api.MCPPath), HTTPClient: &http.Client{Transport: client}, MaxRetries: -1}, nil)
	require.NoError(v.t, err)
	v.client, v.session = client, session
	v.t.Cleanup(func() { _ = session.Close() }) // the run may be gone
}

type fields = map[string]any

// An outcome is a tool's result, or its failure. A transport's has the code "transport".
type outcome struct {
	Code, Message, Stdout, Shell string
	Hosts                        []struct{ ID string }
}

func (v *visitor) call(tool string, arguments fields) (got outcome) {
	result, err := v.session.CallTool(v.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		return outcome{Code: "transport", Message: err.Error()}
	}
	assert.NoError(v.t, json.Unmarshal([]byte(result.Content[0].(*mcp.TextContent).Text), &got))
	return got
}

func (v *visitor) run(host, command string) outcome {
	return v.call("host_run", fields{"host": host, "command": command})
}

func (v *visitor) begin(host, command string) <-chan outcome {
	done := make(chan outcome, 1)
	go func() { done <- v.run(host, command) }()
	return done
}

func (v *visitor) path() string { return "/v1/runs/" + v.ID }

// holdNextDial restarts the gateway with a dialer whose first use waits. When
// it does, the channel gives the one to close to let it go on.
func (s *site) holdNextDial() <-chan chan struct{} {
	held := make(chan chan struct{}, 1)
	var used atomic.Bool
	s.config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if !used.Swap(true) {
			release := make(chan struct{})
			held <- release
			<-release
		}
		return s.servers.dial(ctx, network, address)
	}
	s.restart()
	return held
}
