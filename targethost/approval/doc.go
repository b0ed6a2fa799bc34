// Package approval makes a call wait for a person.
//
//	policy := approval.Policy{Ask: approval.AskWrite, Approver: approval.NewTerminal(tty, tty)}
//	decision, err := policy.Decide(ctx, approval.Request{
//		Host:  "web",
//		Tool:  "host_run",
//		Call:  arguments,
//		Class: approval.Command{Line: line}.Class(),
//	})
//
// The call may go ahead, once, if err is nil. A [Terminal] asks the person who is
// there, a [Queue] keeps requests for operators elsewhere, and any other
// [Approver] will do as well.
//
// Only [Read] is a boundary. [Destructive] catches the usual ways to destroy
// things, but any program that runs can destroy.
package approval
