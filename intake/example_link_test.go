package intake_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

// greet is all that it takes from a key file and a host to a command's output.
func greet(ctx context.Context, desk intake.Desk, host, keyFile string) (string, error) {
	answer, err := desk.Answer(ctx, "box", intake.Settings{Host: host, IdentityFile: keyFile})
	if err != nil {
		return "", err
	}
	link, err := answer.Connect(ctx)
	if err != nil {
		return "", err
	}
	defer link.Close()
	return targethost.Output(ctx, link, targethost.Command{Line: "echo hello"})
}

// For a real server the zero Desk will do: it takes the host key from ~/.ssh/known_hosts.
func ExampleAnswer_Connect() {
	server, err := hosttest.Start(hosttest.Options{Name: "box.test"})
	if err != nil {
		log.Panic(err)
	}
	defer server.Close()
	home, _ := os.MkdirTemp("", "home")
	defer os.RemoveAll(home)
	keyFile, known := filepath.Join(home, "key"), "box.test "+string(ssh.MarshalAuthorizedKey(server.HostKeys()[0]))
	_ = os.WriteFile(keyFile, []byte(server.SignIn().Keys[0].PEM.Reveal()), 0o600)
	_ = os.WriteFile(filepath.Join(home, "known_hosts"), []byte(known), 0o600)
	desk := intake.Desk{Home: home, UserHome: home, Policy: server.Config().Policy, Dial: server.DialContext}

	output, err := greet(context.Background(), desk, "tester@box.test", keyFile)
	if err != nil {
		log.Panic(err)
	}
	fmt.Print(output)
	// Output: hello
}
