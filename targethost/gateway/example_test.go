package gateway_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/gateway"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// An operator saves a host and starts a run. Its agent gets the token alone.
func Example() {
	ctx := context.Background()
	server, err := hosttest.Start(hosttest.Options{})
	check(err)
	defer server.Close()
	web := server.Config()
	home, err := os.MkdirTemp("", "hostlink")
	check(err)
	defer os.RemoveAll(home)

	dir := filepath.Join(home, api.LocalDir)
	g, err := gateway.Open(ctx, gateway.Config{Dir: dir, Policy: web.Policy, Dial: web.Dial})
	check(err)
	defer g.Close()
	listener, err := gateway.Listen("127.0.0.1:0", gateway.ListenOptions{})
	check(err)
	go func() { check(g.Serve(ctx, listener)) }()

	token, err := os.ReadFile(filepath.Join(dir, api.TokenFile))
	check(err)
	secret := mask.NewSecret("token", string(bytes.TrimSpace(token)))
	operator, err := api.NewClient(api.Endpoint{Address: listener.Address(), Token: secret})
	check(err)
	_, err = operator.AddHost(ctx, api.NewHost{
		Name: "web", Address: web.Address.String(), Fingerprint: web.HostKeys.Pin,
		SignIn: api.SignIn{Password: server.SignIn().Password},
	})
	check(err)
	run, err := operator.StartRun(ctx, api.RunSettings{})
	check(err)

	agent, err := api.NewClient(api.Endpoint{Address: listener.Address(), Token: run.Token})
	check(err)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(ctx,
		&mcp.StreamableClientTransport{Endpoint: agent.URL(api.MCPPath), HTTPClient: &http.Client{Transport: agent}}, nil)
	check(err)
	defer session.Close()
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "host_run", Arguments: map[string]string{"command": "echo hello"}})
	check(err)
	fmt.Print(result.StructuredContent.(map[string]any)["stdout"])
	_, err = agent.Hosts(ctx, api.Space{})
	fmt.Println(err)
	// Output:
	// hello
	// forbidden: this route is for the role operator, and the token has the role agent. Use a token of that role, which comes from hostlink tokens add --operator.
}
