package approval_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/hostlink-sdk/hostlink/targethost/approval"
)

func Example() {
	policy := approval.Policy{
		Ask: approval.AskWrite,
		Approver: approval.ApproverFunc(func(_ context.Context, r approval.Request) (approval.Decision, error) {
			fmt.Print(r)
			return approval.Decision{By: "on-call", Reason: "not during the sale"}, nil
		}),
	}
	_, err := policy.Decide(context.Background(), approval.Request{
		Host:   "web",
		Tool:   "host_run",
		Intent: "free some space",
		Call:   `{"command":"docker system prune -f"}`,
		Class:  approval.Command{Line: "docker system prune -f"}.Class(),
	})
	fmt.Println("denied:", errors.Is(err, approval.ErrDenied))
	// Output:
	// host:   web
	// tool:   host_run
	// class:  destructive
	// intent: free some space
	// call:   {"command":"docker system prune -f"}
	// denied: true
}

func ExampleCommand_Class() {
	for _, line := range []string{"git status", "sort -o out in", "ls | xargs /bin/rm"} {
		fmt.Println(approval.Command{Line: line}.Class())
	}
	// Output:
	// read
	// write
	// destructive
}
