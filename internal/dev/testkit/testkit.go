// Package testkit holds the small helpers that the tests of several packages use.
package testkit

import "net"

// ErrorOf returns the error of a call that has two results.
func ErrorOf[T any](_ T, err error) error { return err }

// A Tripwire is a connection that calls Trip at each step of its traffic, so that
// a test can cause a fault there.
type Tripwire struct {
	net.Conn
	Trip func()
}

// Write trips before it writes.
func (w Tripwire) Write(p []byte) (int, error) {
	w.Trip()
	return w.Conn.Write(p)
}

// Read trips once it has read.
func (w Tripwire) Read(p []byte) (int, error) {
	defer w.Trip()
	return w.Conn.Read(p)
}
