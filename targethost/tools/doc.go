// Package tools is what an agent may do on a run's target hosts: commands, files
// and shells, and whatever a runner adds with [New].
//
// Most callers get a [Set] from package runner, and either serve
// [Set.Definitions] with package mcpserver or hand them to a model themselves
// and answer with [Set.CallText] or [Set.Call]. [All], [ReadOnly], [Only] and
// [Except] choose among the built-in tools, and a [Middleware] sees each call.
//
// Every call takes one path. It is checked, admitted by the runner's gate,
// approved by a person where the run asks for that, and written to the journal
// before anything is sent. What comes back is masked, then cut to size, then
// logged. No tool has another way in or out.
package tools
