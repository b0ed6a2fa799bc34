// Package observe is the vocabulary of observation without a shell. These types
// are the same in Go, over REST under /v1/observe, in the CLI's JSON and over MCP.
//
// A requester sends a [Query] in a [Submission], and follows the [Request] until
// its [State] has ended, with [Evidence] or a [Failure]:
//
//	query := observe.Query{Target: "web", Operation: "host.load"}
//	var request observe.Request
//	err := client.Do(ctx, "POST", "/v1/observe/requests", observe.Submission{Query: query,
//
// IdempotencyKey: key}, &request)
//
// A project's managers set its [Policy], enrol each [Connector] and [Target], and
// read the audit's events. What only a person may do is an [Action].
//
// Package broker decides on requests, package connector carries them out, and
// package grant has the operations and the gate.
package observe

// MCPPath is where a gateway serves a member the observation tools.
const MCPPath = "/v1/observe/mcp"
