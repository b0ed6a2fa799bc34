// Package hostlink is the tour of a module that lets an AI agent work a server
// over SSH without ever holding the session or the credentials. Its only code is the
// [Error] that all the packages return.
//
// A runner is the program that starts an agent. It holds the SSH connection,
// called the link, and gives the agent tools for commands, files and shells.
// The run's credentials, called the sign-in, are masked in what the agent sees,
// and each run leaves a receipt.
//
// # Where to start
//
// To give an agent a server, collect a person's answers with package intake,
// start a run with targethost/runner, and serve its tools with
// targethost/mcpserver. The program in examples/embed does just that.
// docs/tutorial.md adds a tool of your own, an approval and a test.
//
// To work a server from your own Go code, use targethost alone. To keep secrets
// out of a stream, use mask alone. Neither links the MCP SDK or the store.
//
// # The way of the data
//
//	start:  manifest -> intake -> netpolicy -> connect -> knownhosts -> sign in -> receipt
//	call:   agent -> tools (check, approve, record) -> link -> server
//	              <- tools (mask, cut, record) <-
//
// # The packages
//
// A package imports only from the groups above its own in this list.
//
// Decisions and terms, which need no link:
//
//   - [github.com/hostlink-sdk/hostlink/mask] has the type for a secret, and takes secrets out of a stream.
//   - [github.com/hostlink-sdk/hostlink/manifest] reads what an agent declares, and what a person consents to.
//   - [github.com/hostlink-sdk/hostlink/knownhosts] says if a host key is known, unknown, changed or revoked.
//   - [github.com/hostlink-sdk/hostlink/targethost/netpolicy] says which address a name may lead to.
//   - [github.com/hostlink-sdk/hostlink/targethost/approval] classes a command, and makes it wait for a person.
//   - [github.com/hostlink-sdk/hostlink/targethost/grant] has typed operations, one-use grants and their gate.
//   - [github.com/hostlink-sdk/hostlink/targethost/hostfs] says what can be done with a machine's files.
//   - [github.com/hostlink-sdk/hostlink/targethost/linkevent] names what can happen to a link.
//   - [github.com/hostlink-sdk/hostlink/targethost/process] starts an agent's program, and closes the runner's process to it.
//
// The link and the record:
//
//   - [github.com/hostlink-sdk/hostlink/targethost] runs commands, shells, copies and forwards, with bytes as they are.
//   - [github.com/hostlink-sdk/hostlink/receipt] writes, shows and verifies what a run leaves.
//   - [github.com/hostlink-sdk/hostlink/targethost/forward] carries a port or a socket to another, as ssh's -L and -R do.
//   - [github.com/hostlink-sdk/hostlink/targethost/observe] has the requests, states and policy of observation.
//   - [github.com/hostlink-sdk/hostlink/targethost/live] reaches this computer's runs, to answer or stop them.
//
// The person's side and the agent's side:
//
//   - [github.com/hostlink-sdk/hostlink/intake] finds the server and the sign-in, from flags, prompts, the keychain or ssh config.
//   - [github.com/hostlink-sdk/hostlink/targethost/tools] is all that an agent may call, masked and recorded.
//   - [github.com/hostlink-sdk/hostlink/targethost/hosttest] has a real SSH server and a scripted fake, for tests.
//
// Compositions:
//
//   - [github.com/hostlink-sdk/hostlink/targethost/runner] turns answers into tools and a receipt.
//   - [github.com/hostlink-sdk/hostlink/targethost/mcpserver] serves tools over the Model Context Protocol.
//   - [github.com/hostlink-sdk/hostlink/targethost/console] has a person's pages: approvals, runs and shells.
//   - [github.com/hostlink-sdk/hostlink/targethost/broker] lets an agent observe a host with no shell at all.
//   - [github.com/hostlink-sdk/hostlink/targethost/connector] carries its grants into a private network.
//   - [github.com/hostlink-sdk/hostlink/intake/tty] asks a person at a terminal.
//   - [github.com/hostlink-sdk/hostlink/intake/handoff] passes the answers to a link that runs apart from the agent.
//
// On top of a run:
//
//   - [github.com/hostlink-sdk/hostlink/targethost/undo] takes a finished run's changes to files back.
//   - [github.com/hostlink-sdk/hostlink/targethost/gateway] holds many runs behind one HTTP API. Its package api is the client.
//
// # Errors
//
// A failure is an [*Error]: a stable code, what happened, what to do next, and
// the [Remedy] that would help. Each package exports its codes as errors for
// [errors.Is].
package hostlink
