// Package live lets a person reach the runs that are at work on this computer, with
// no gateway: to answer the calls that wait, and to stop a run.
//
//	registry := live.In(home)
//	for runs := range listener.Watch(ctx) { // listener is from registry.Listen
//		for _, run := range runs {
//			for _, pending := range run.Waiting {
//				err = registry.Answer(ctx, pending.ID, ask(pending))
//			}
//		}
//	}
//
// A runner calls [Registry.Publish]. Each run and each listener has a Unix socket in a
// folder that only its user can open. Any program of that user can therefore answer,
// so keep an agent that can run commands on this computer under another user.
package live
