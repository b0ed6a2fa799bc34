// Package api is the gateway's REST API as Go types, with a client for it.
//
//	client, err := api.NewClient(api.Endpoint{Address: "unix:" + socket, Token: token})
//	if err != nil {
//		return err
//	}
//	defer client.Close()
//	started, err := client.StartRun(ctx, api.RunSettings{Allow: []string{"web"}})
//
// Each route in the gateway's openapi.json has a method. A failure keeps its code on the
// way, so [errors.Is] finds the errors of this and the other packages in it.
package api
