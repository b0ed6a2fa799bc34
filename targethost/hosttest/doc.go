// Package hosttest runs a real SSH and SFTP server inside a test or a demo.
//
//	srv := hosttest.Serve(t, hosttest.Options{})
//	link, err := targethost.Connect(ctx, srv.Config())
//
// The server listens on loopback, which no network policy allows. It therefore
// goes by a made-up name and a private address, and [Server.Config] carries a
// resolver and a dialer that know those two and nothing else. The policy and the
// host key check apply in full, and no packet leaves this computer.
//
// Commands are real. They run as the current user, in a temporary home and with
// a minimal environment, but the server is no sandbox: a command or an SFTP path
// reaches whatever this process can. It lets in only the key and the password
// that it generated.
//
// Where servers differ it does as OpenSSH does. Each command leads a session of
// its own, and a signal request reaches its process group. The exit status is
// sent when the command exits, and output may follow it. When a channel closes,
// its command lives on with broken pipes, or is hung up on if it has a terminal.
//
// [Options] make it a restricted, slow or dishonest server. For a unit test that
// should run nothing, a [Fake] answers commands from a script.
package hosttest
