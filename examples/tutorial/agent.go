package main

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// A model is given the tools and the last call's result, and makes the next call.
type model interface {
	Next(ctx context.Context, offered []tools.Definition, result string) (call toolCall, done bool)
}

type toolCall struct{ Name, Arguments string }

func work(ctx context.Context, m model, set *tools.Set) {
	for result := ""; ; {
		call, done := m.Next(ctx, set.Definitions(), result)
		if done {
			return
		}
		var err error
		if result, err = set.CallText(ctx, call.Name, json.RawMessage(call.Arguments)); err != nil {
			result = tools.FailureOf(err).Text() // a failure is for the model to read too
		}
		fmt.Printf("> %s %s\n%s\n", call.Name, call.Arguments, result)
	}
}

// A script stands for a model.
type script []toolCall

func (s *script) Next(context.Context, []tools.Definition, string) (call toolCall, done bool) {
	if len(*s) == 0 {
		return call, true
	}
	call, *s = (*s)[0], (*s)[1:]
	return call, false
}
