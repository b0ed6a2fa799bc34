package targethost

import "context"

// A Machine is a place to work: a [*Link] or this computer, [Local]. Steps that
// are written against it run on either.
type Machine interface {
	// Run runs a command to its end, and returns its exit status.
	Run(ctx context.Context, command Command) (status int, err error)
	// Start returns as soon as the command runs.
	Start(ctx context.Context, command Command) (Process, error)
	// Files returns the machine's files.
	Files() Files
}

var (
	_ Machine = (*Link)(nil)
	_ Machine = (*Local)(nil)
)
