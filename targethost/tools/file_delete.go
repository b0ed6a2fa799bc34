package tools

import "context"

type deleteArgs struct {
	target
	Recursive bool `json:"recursive,omitempty"`
}

func deleteTool() Tool {
	return New(Spec[deleteArgs]{
		Name:        "host_delete",
		Description: "Delete a file, a link or an empty folder; with recursive, a full one.",
		Effect:      Destroys,
		Request:     func(args deleteArgs) Request { return args.request(word(args.Recursive, "recursive")) },
	}, func(ctx context.Context, c *Call, args deleteArgs) (struct{}, error) {
		if args.Recursive {
			return struct{}{}, c.files().DeleteAll(ctx, args.Path)
		}
		return struct{}{}, c.files().Delete(ctx, args.Path)
	})
}
