package targethost

import (
	"bytes"
	"context"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// maxOutput bounds each stream that [Output] keeps in memory.
const maxOutput = 64 << 20

// Output runs a command and returns what it printed, unmasked. An exit status other
// than 0 is an error that quotes its standard error. Past 64 MiB on a stream, the
// command is stopped with [ErrTooLarge]. Its Stdout and Stderr are not used.
func Output(ctx context.Context, on Machine, command Command) (string, error) {
	var stdout, stderr limitedBuffer
	command.Stdout, command.Stderr = &stdout, &stderr
	status, err := on.Run(ctx, command)
	if err == nil && status != 0 {
		err = fault.Failed.Errorf("the command exited with status %d: %s", status,
			strings.TrimSpace(stderr.kept.String()))
	}
	if stdout.full { // the cut may lie inside a secret
		return "", err
	}
	return stdout.kept.String(), err
}

type limitedBuffer struct {
	kept bytes.Buffer
	full bool
}

func (b *limitedBuffer) Write(p []byte) (int, error) {
	if b.full = b.kept.Len()+len(p) > maxOutput; b.full {
		return 0, fault.TooLarge.Errorf("the command printed more than %d MiB", maxOutput>>20).
			Next("Use Run, with a writer")
	}
	return b.kept.Write(p)
}
