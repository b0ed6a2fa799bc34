// Package mcpserver serves tools over the Model Context Protocol.
//
// Make a [Server] from any tool definitions with [New]. [Server.Serve] answers
// one client on a pair of streams, such as standard input and output. The server
// is also an [net/http.Handler] for streamable HTTP, to be put behind
// [RequireToken] or a guard of your own.
//
// A result is the call's structuredContent. A failed call has isError and the
// result {code, message}. With [Options.Text], both are plain text for a model.
package mcpserver
