// Package receipt writes and reads what a run leaves: which servers it reached,
// how, and what was done there.
//
// Most callers look at a run that has ended: [Show] prints it for a person,
// [Verify] checks its hashes and signature, and [Read] and [Calls] give the
// same facts to a program. [ShowChanges] prints its diffs, and [List] finds runs.
//
// A runner writes one with [Create]. Each call is announced with
// [Recorder.Begin] before it is sent and logged with [Recorder.End], so a run
// that is killed still shows what it had under way. [Recover] completes the
// receipt of such a run.
//
// A [Recorder] stores text as it is given. Take secrets out first, as package
// tools does.
package receipt
