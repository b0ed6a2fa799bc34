// Package knownhosts decides whether a server's host key is known, unknown,
// changed or revoked, from the files that OpenSSH reads and by its rules.
//
// Most callers fill in a [Verifier] and hand it to targethost. To use it with
// golang.org/x/crypto/ssh alone, call [Verifier.Begin] for each server, give
// the handshake [Check.Algorithms] and [Check.Verify], and pass a failure to
// [Check.Again].
//
// The user's files are only read. A key that a person accepts goes into a list
// of hostlink's own, which ssh can read too. Nobody is ever asked to accept a
// changed or a revoked key.
package knownhosts
