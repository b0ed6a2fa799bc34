package mcpserver_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hostlink-sdk/hostlink/targethost/mcpserver"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// A runner serves run.Tools().Definitions(), and may add tools of its own.
func Example() {
	type words struct {
		Text string `json:"text"`
	}
	shout := tools.Define(tools.Definition{Name: "shout", Description: "Say it louder.", ReadOnly: true},
		func(_ context.Context, in words) (words, error) { return words{strings.ToUpper(in.Text)}, nil })
	server := mcpserver.New([]tools.Definition{shout}, mcpserver.Options{})
	defer server.Close()

	site := httptest.NewServer(server)
	defer site.Close()
	ctx := context.Background()
	client := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil)
	session, err := client.Connect(ctx, &mcp.StreamableClientTransport{Endpoint: site.URL}, nil)
	if err != nil {
		log.Panic(err)
	}
	defer session.Close()
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "shout", Arguments: words{"hello"}})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(result.StructuredContent)
	// Output: map[text:HELLO]
}
