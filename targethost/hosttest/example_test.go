package hosttest_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

func Example() {
	ctx := context.Background()
	srv, err := hosttest.Start(hosttest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer srv.Close()

	link, err := targethost.Connect(ctx, srv.Config())
	if err != nil {
		fmt.Println(err)
		return
	}
	defer link.Close()
	status, err := link.Run(ctx, targethost.Command{Line: `echo "hello, $USER"; exit 3`, Stdout: os.Stdout})
	fmt.Println(status, err)
	// Output:
	// hello, tester
	// 3 <nil>
}

// No password is sent to a server whose key is not the pinned one.
func ExampleServer_ChangeHostKeys() {
	srv, err := hosttest.Start(hosttest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer srv.Close()

	config := srv.Config()
	if err := srv.ChangeHostKeys(); err != nil {
		fmt.Println(err)
		return
	}
	_, err = targethost.Connect(context.Background(), config)
	fmt.Println("refused:", errors.Is(err, knownhosts.ErrChanged))
	fmt.Println("sign-ins:", srv.Counts().SignIns)
	// Output:
	// refused: true
	// sign-ins: 0
}
