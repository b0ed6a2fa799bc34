package tools

import "context"

type moveArgs struct {
	target
	To string `json:"to" tool:"base64,short"`
}

func moveTool() Tool {
	return New(Spec[moveArgs]{
		Name:        "host_move",
		Description: "Rename a file or folder, replacing a file that is there. End `to` with / to move into a folder.",
		Effect:      Writes,
		WritesFiles: true,
		Request:     func(args moveArgs) Request { return args.request("to " + args.To) },
	}, func(ctx context.Context, c *Call, args moveArgs) (struct{}, error) {
		return struct{}{}, c.files().Move(ctx, args.Path, args.To)
	})
}
