// Package remote runs commands on a server, in one round trip, whatever the
// account's login shell is.
//
// SSH alone cannot do this well. Its exec request goes to the login shell,
// which may be fish or csh and may print a greeting. A channel stays open for
// as long as a background child holds its output. Closing a channel ends
// nothing, and signal requests are refused or miss the children.
//
// So a command runs inside a small POSIX shell wrapper (wrapper.go), written so
// that every login shell reads it alike (quote.go). The wrapper leads a session
// of its own, and reports on the command's streams with marks that carry a
// random tag (marks.go): that it has started, with its process id, and that the
// command has ended, with its status. To stop a command, a second one ends that
// session (stop.go).
package remote
