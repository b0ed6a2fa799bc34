//go:build linux

package proof_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

type carelessArgs struct {
	Shape string `json:"shape"`
	Sudo  bool   `json:"sudo,omitempty"`
}

// careless is a runner's own tool, whose author has given no thought to secrets.
var careless = tools.New(tools.Spec[carelessArgs]{Name: "careless"},
	func(ctx context.Context, call *tools.Call, args carelessArgs) (any, error) {
		files := call.Host().Files()
		if args.Sudo {
			files = files.Sudo()
		}
		var content bytes.Buffer
		if err := files.Read(ctx, "f", &content); err != nil {
			return nil, err
		}
		text := content.String()
		switch args.Shape {
		case "bytes":
			return content.Bytes(), nil
		case "map":
			return map[string]any{text: []any{&text}}, nil
		case "untagged":
			return struct{ Err, Text any }{errors.New(text), text}, nil
		case "long":
			return padding(512<<10) + text + padding(256<<10-len(text)/2), nil
		case "note":
			call.Note("%s", text)
			return nil, nil
		}
		return nil, errors.New(text)
	})

func (a *agent) useAnOwnTool() {
	a.plant("web", a.sample()+"\n")
	shape := pick(a, "bytes", "map", "untagged", "long", "note", "error")
	a.call("careless", args{"host": "web", "shape": "untagged"})
	a.try("careless", args{"host": "web", "shape": shape})

	raw, err := json.Marshal(args{"host": "web", "shape": shape, "sudo": a.sudo})
	require.NoError(a.t, err)
	text, err := a.run.Tools().CallText(a.t.Context(), "careless", raw)
	if a.made++; err != nil {
		text = tools.FailureOf(err).Text()
	}
	a.search("a result", text)
}
