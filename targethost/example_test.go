package targethost_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

func ExampleConnect() {
	server, err := hosttest.Start(hosttest.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer server.Close()

	ctx := context.Background()
	link, err := targethost.Connect(ctx, server.Config())
	if err != nil {
		log.Panic(err)
	}
	defer link.Close()

	status, err := link.Run(ctx, targethost.Command{
		Line:   `echo "hello, $NAME"; exit 3`,
		Env:    map[string]string{"NAME": "server"},
		Stdout: os.Stdout,
	})
	fmt.Println(status, err)
	// Output:
	// hello, server
	// 3 <nil>
}

func ExampleParseAddress() {
	address, _ := targethost.ParseAddress("Admin@Box.Example.COM")
	fmt.Println(address.WithDefaults())

	_, err := targethost.ParseAddress("admin:hunter2@box")
	fmt.Println(err)
	// Output:
	// Admin@box.example.com:22
	// bad_address: the address seems to hold a password. Write it as [user@]host[:port], and give the password with the sign-in.
}
