package hostlink_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/intake"
)

func ExampleError() {
	_, err := intake.Desk{Home: "state"}.Answer(context.Background(), "web", intake.Settings{})

	if failure, ok := errors.AsType[*hostlink.Error](err); ok {
		fmt.Println(failure.Code())
		fmt.Println(failure.NextStep())
		if remedy, id := failure.Suggestion(); remedy == hostlink.SetServer {
			fmt.Printf("In this program, that is hosts.%s in app.toml.\n", id)
		}
	}
	// Output:
	// bad_arguments
	// Name its server as [user@]host[:port]
	// In this program, that is hosts.web in app.toml.
}
