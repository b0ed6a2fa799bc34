package knownhosts_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/knownhosts"
)

func Example() {
	ctx := context.Background()
	verifier := knownhosts.Verifier{UserFiles: []string{"testdata/known_hosts.v1"}}
	// In a real connection the key comes from ssh.ClientConfig.HostKeyCallback.
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte("ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIO14wLfwojGrj0MZaUV0e0MxPBtt9D4phxMQGkIP7KjE"))
	if err != nil {
		log.Fatal(err)
	}
	for _, host := range []string{"box.example.com", "new.example.com", "2001:db8::1"} {
		check, err := verifier.Begin(ctx, host, 22)
		if err != nil {
			log.Fatal(err)
		}
		switch trust, err := check.Verify(ctx, key); {
		case err == nil:
			fmt.Println(host, "is known from", trust.Source)
		case errors.Is(err, knownhosts.ErrUnknown):
			fmt.Println(host, "is unknown")
		case errors.Is(err, knownhosts.ErrChanged):
			fmt.Println(host, "has another key on record")
		}
	}
	// Output:
	// box.example.com is known from user_file
	// new.example.com is unknown
	// 2001:db8::1 has another key on record
}
