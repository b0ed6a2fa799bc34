// Package remote runs commands on a server, in one round trip, whatever the
// account's login shell is, and with the result that ssh would give.
//
// SSH alone cannot do this well. Its exec request goes to the login shell,
// which may be fish or csh and may print a greeting, and the line then stands in
// the process list. A channel stays open for as long as a background child holds
// its output. Closing a channel ends nothing, and signal requests are refused or
// miss the children.
//
// So the exec request starts a shell of ours (shell.go), which leads a session of
// its own and reads a request from its input (request.go, from the steps in
// wrapper.go). It reports on the command's streams with marks that carry a random
// tag (marks.go). Such a shell can be started before it is needed (waiting.go),
// and under sudo it is simply started once more (sudo.go). To stop a command, a
// second one ends its session (stop.go).
package remote
