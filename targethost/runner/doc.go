// Package runner puts a run together: a manifest and a person's answers go in,
// and tools and a receipt come out.
//
//	run, err := runner.Start(ctx, runner.Config{Manifest: m, Answers: answers, Dir: dir})
//	if err != nil {
//		return err
//	}
//	defer run.Close() // ends the links and completes the receipt
//	result, err := run.Tools().Call(ctx, "host_run", json.RawMessage(`{"command":"uptime"}`))
//
// It only joins packages that also work alone, so a runner with other needs can
// take it as a pattern.
package runner
