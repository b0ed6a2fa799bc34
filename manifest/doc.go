// Package manifest reads what an agent's agent.yaml says about target hosts.
//
//	m, err := manifest.Load("agent.yaml")
//
// A manifest says that the agent takes a server, never which: a question of
// type host under intake, and the same id under capabilities.targetHosts. A
// person answers the question at each run. Other keys and other types of
// question are left alone.
//
// [Check] lists a file's findings for its author, [FromIDs] makes a manifest
// for a run without a file, and the methods of [Manifest] give a runner what its
// listings and its consent screen show.
package manifest
