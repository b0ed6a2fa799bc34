package main

import (
	"bufio"
	"context"
	"os"
	"strings"
	"sync"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/intake/tty"
)

// An interview asks its questions at the terminal on standard input, or else takes
// a line of standard input for each. A command has one at most.
type interview struct {
	ask       func(question string) (string, error)
	askHidden func(question string) (string, error)
}

func newInterview(ctx context.Context) interview {
	lines := sync.OnceValue(func() *bufio.Scanner { return bufio.NewScanner(input(ctx)) })
	asker := func(hidden bool) func(string) (string, error) {
		return func(question string) (answer string, err error) {
			if isTerminal(os.Stdin) {
				terminal := tty.New(os.Stdin, os.Stderr)
				answer, err = terminal.Ask(ctx, intake.Question{Text: question + ":", Hidden: hidden})
			} else {
				lines().Scan()
				answer, err = lines().Text(), lines().Err()
			}
			return strings.TrimSpace(answer), err
		}
	}
	return interview{ask: asker(false), askHidden: asker(true)}
}
