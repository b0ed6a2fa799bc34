//go:build unix

package grant_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/hostlink-sdk/hostlink/targethost/grant"
)

func Example() {
	dir, _ := os.MkdirTemp("", "gate")
	defer os.RemoveAll(dir)
	dir, _ = filepath.EvalSymlinks(dir)
	public, private, _ := ed25519.GenerateKey(nil)
	route := grant.Route{Project: "shop", Connector: "dc1", Target: "web"}

	// On a real server the Owner is root, and so is whoever does this.
	gate := grant.Gate{TrustFile: filepath.Join(dir, "authority.json"), Owner: os.Getuid(), UsedDir: dir}
	if err := gate.Bootstrap(route, grant.Fingerprint(public)); err != nil {
		log.Print(err)
	}

	document, _ := grant.Grant{
		ID: rand.Text(), Route: route, Requester: "alice", Catalog: grant.CatalogVersion,
		Policy: 1, Authority: 1, Operation: grant.Verify, Issued: time.Now(),
	}.Sign(private)

	_, err := gate.Run(context.Background(), document)
	fmt.Println("first use:", err)
	_, err = gate.Run(context.Background(), document)
	fmt.Println("second use refused:", errors.Is(err, grant.ErrUsed))
	// Output:
	// first use: <nil>
	// second use refused: true
}
