//go:build linux

package main

import (
	"fmt"

	"golang.org/x/sync/errgroup"
)

// An abort gives up a row, as FailNow gives up a test. Every error has that one
// consequence here, so it unwinds to the nearest attempt.
type abort struct{ err error }

// attempt runs f and returns the error that aborted it, if one did.
func attempt(f func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case abort:
			err = cause.err
		default:
			panic(cause)
		}
	}()
	f()
	return nil
}

func check(err error) {
	if err != nil {
		panic(abort{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func expect(holds bool, format string, args ...any) {
	if !holds {
		check(fmt.Errorf(format, args...))
	}
}

func expectSame(got, want string) {
	expect(got == want, "wrong bytes: got %d that start %.40q, and wanted %d that start %.40q", len(got), got, len(want), want)
}

// together calls f(0) to f(count-1), atOnce at a time, and aborts if any did.
func together(count, atOnce int, f func(i int)) {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i := range count {
		group.Go(func() error { return attempt(func() { f(i) }) })
	}
	check(group.Wait())
}
