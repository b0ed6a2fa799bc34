// Package localproc runs a command on this computer as package remote runs one
// on a server: in a session of its own, stopped with its children, and not
// waiting for those that it leaves in the background.
package localproc
