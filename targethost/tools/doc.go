// Package tools is what an agent may do on a run's target hosts: commands, files
// and shells, as tools that take and return JSON.
//
// Most callers get a [Set] from package runner, and either serve
// [Set.Definitions] with package mcpserver or hand them to a model themselves
// and answer with [Set.Call].
//
// Every call takes one path. It is checked, admitted by the runner's gate,
// approved by a person where the run asks for that, and written to the journal
// before anything is sent. What comes back is masked, then cut to size, then
// logged. No tool has another way in or out.
package tools
