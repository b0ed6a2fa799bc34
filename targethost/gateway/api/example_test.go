package api_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/hostlink-sdk/hostlink/mask"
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

	secret := mask.NewSecret("token", strings.TrimSpace(string(token)))
	client, err := api.NewClient(api.Endpoint{Address: server.URL, Token: secret})
	check(err)
	defer client.Close()
	issued, err := client.IssueToken(ctx, api.Token{Name: "night-shift", Role: api.Operator})
	check(err)
	fmt.Println(issued.Name, issued.Role)
	_, err = client.RemoveRun(ctx, "none")
	fmt.Println(err)
	// Output:
	// night-shift operator
	// not_found: no run has that id. List them with hostlink runs list.
}
