//go:build unix

package main

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/netpolicy"
)

// TestMain puts two programs on the PATH: hostlink, wired to reach the tests'
// servers and nothing else, and an agent for it to start.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"hostlink": wiredMain, "agent": agentMain})
}

func wiredMain() {
	_, _ = syscall.Setsid() // leaves the developer's terminal; it fails where a test gave us one of our own
	routes := routeTable(strings.Fields(os.Getenv("TEST_ROUTES")))
	desk := intake.Desk{UserSetup: true, Policy: netpolicy.Policy{Resolver: routes}, Dial: routes.dial}
	if os.Getenv("TEST_OWN_BUS") == "" {
		desk.Keychain = folderKeychain(os.Getenv("TEST_KEYCHAIN"))
	}
	os.Exit(execute(desk, os.Args[1:]))
}

// A routeTable has an entry "name,made-up address,loopback address" for each server.
type routeTable []string

func (r routeTable) LookupNetIP(_ context.Context, network, host string) ([]netip.Addr, error) {
	for _, entry := range r {
		if fields := strings.Split(entry, ","); fields[0] == host && network != "ip6" {
			return []netip.Addr{netip.MustParseAddrPort(fields[1]).Addr()}, nil
		}
	}
	return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
}

func (r routeTable) dial(ctx context.Context, network, address string) (net.Conn, error) {
	for _, entry := range r {
		if fields := strings.Split(entry, ","); fields[1] == address {
			return new(net.Dialer).DialContext(ctx, network, fields[2])
		}
	}
	return nil, errors.New("not a server of this test")
}

// A folderKeychain stands in for the system's, across processes.
type folderKeychain string

func (k folderKeychain) file(name string) string {
	return filepath.Join(string(k), hex.EncodeToString([]byte(name)))
}

func (k folderKeychain) Get(_ context.Context, name string) (string, error) {
	secret, err := os.ReadFile(k.file(name))
	return string(secret), asKeychain(err)
}

func (k folderKeychain) Set(_ context.Context, name, secret string) error {
	return os.WriteFile(k.file(name), []byte(secret), 0o600)
}

func (k folderKeychain) Delete(_ context.Context, name string) error {
	return asKeychain(os.Remove(k.file(name)))
}

func asKeychain(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return intake.ErrNotFound
	}
	return err
}

// agentMain is "agent TOOL JSON": one call, as "hostlink run" tells it to make it.
func agentMain() {
	if err := callOverHTTP(context.Background(), os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "agent:", err)
		os.Exit(1)
	}
}

func callOverHTTP(ctx context.Context, tool, arguments string) error {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(ctx, &mcp.StreamableClientTransport{
		Endpoint:   os.Getenv("HOSTLINK_MCP_URL"),
		HTTPClient: &http.Client{Transport: withToken(os.Getenv("HOSTLINK_TOKEN"))},
	}, nil)
	if err != nil {
		return err
	}
	defer session.Close()
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(result.StructuredContent)
}

type withToken string

func (token withToken) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}
