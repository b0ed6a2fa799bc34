package live_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/hostlink-sdk/hostlink/targethost/live"
)

func Example() {
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(home)

	// In the runner. Its approval.Policy would have published.Queue() as the approver.
	running, stop := context.WithCancel(context.Background())
	published, err := live.In(home).Publish(live.Info{Command: "deploy"}, stop)
	if err != nil {
		log.Panic(err)
	}
	defer published.Close()

	// In any program of the same user.
	registry := live.In(home)
	for _, run := range registry.Runs(context.Background()) {
		fmt.Println("stopping", run.Command, registry.Stop(context.Background(), run.ID))
	}
	<-running.Done()
	// Output: stopping deploy <nil>
}
