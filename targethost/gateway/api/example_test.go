package api_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/hostlink-sdk/hostlink/targethost/gateway"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "gateway")
	check(err)
	defer os.RemoveAll(dir)
	g, err := gateway.Open(ctx, gateway.Config{Dir: dir})
	check(err)
	defer g.Close()
	server := httptest.NewServer(g)
	defer server.Close()
	token, err := os.ReadFile(filepath.Join(dir, api.TokenFile))
	check(err)

	client, err := api.NewClient(api.Endpoint{Address: server.URL, Token: api.Hidden(strings.TrimSpace(string(token)))})
	check(err)
	defer client.Close()
	var issued api.IssuedToken
	check(client.Do(ctx, "POST", "/v1/tokens", api.Token{Name: "night-shift", Role: api.Operator}, &issued))
	fmt.Println(issued.Name, issued.Role)
	fmt.Println(client.Do(ctx, "DELETE", "/v1/runs/none", nil, nil))
	// Output:
	// night-shift operator
	// not_found: no run has that id. List them with hostlink runs list.
}
