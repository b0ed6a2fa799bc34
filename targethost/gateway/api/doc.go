// Package api is the gateway's REST API as Go types, with a client for it.
//
//	client, err := api.NewClient(api.Endpoint{Address: "unix:" + socket, Token: token})
//	if err != nil {
//		return err
//	}
//	defer client.Close()
//	var started api.StartedRun
//	err = client.Do(ctx, "POST", "/v1/runs", api.RunSettings{Allow: []string{"web"}}, &started)
//
// The routes are in the gateway's openapi.json. A failure keeps its code on the
// way, so [errors.Is] finds the errors of this and the other packages in it.
package api
