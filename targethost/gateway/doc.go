// Package gateway serves many runs from one process: a REST API for operators,
// and for each agent its own run's tools over MCP.
//
//	g, err := gateway.Open(ctx, gateway.Config{Dir: dir})
//	if err != nil {
//		return err
//	}
//	defer g.Close() // ends the runs and completes their receipts
//	listener, err := gateway.Listen("127.0.0.1:7422", gateway.ListenOptions{})
//	if err != nil {
//		return err
//	}
//	return g.Serve(ctx, listener)
//
// Operators save hosts and secrets, start runs and answer approvals, through
// package api or the routes in openapi.json. An agent holds one run's token,
// which opens that run's tools and nothing else.
//
// [ServeHandoff] is the small case: one run, whose answers came from a person
// by a handoff, with no store and no operators.
package gateway
