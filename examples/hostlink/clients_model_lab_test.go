//go:build lab

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
)

type object = map[string]any

// A step is one tool call of a scripted model.
type step struct {
	tool string
	args toolArgs
}

// A scriptedModel speaks just enough of Anthropic's Messages API and OpenAI's
// Responses API to make its calls, one a turn, and then say "done".
type scriptedModel struct {
	script []step

	mu       sync.Mutex
	requests []string // all that the client sent
	results  []string // of the calls, as the model saw them
}

func (m *scriptedModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	type item struct {
		Type            string
		Content, Output json.RawMessage
	}
	var request struct{ Messages, Input []item }
	if r.Method != http.MethodPost || json.Unmarshal(body, &request) != nil {
		http.NotFound(w, r)
		return
	}
	var results []string
	for _, message := range request.Messages {
		var blocks []item
		_ = json.Unmarshal(message.Content, &blocks) // or it is plain text
		for _, block := range blocks {
			if block.Type == "tool_result" {
				results = append(results, textOf(block.Content))
			}
		}
	}
	for _, input := range request.Input {
		if input.Type == "function_call_output" {
			results = append(results, textOf(input.Output))
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, string(body))
	if len(results) > len(m.results) {
		m.results = results
	}
	var next *step
	if len(results) < len(m.script) && strings.Contains(string(body), "mcp__hostlink") { // a side request has no tools
		next = &m.script[len(results)]
	}
	w.Header().Set("Content-Type", "text/event-stream")
	events := messageEvents
	if strings.HasSuffix(r.URL.Path, "/responses") {
		events = responseEvents
	}
	for _, event := range events(fmt.Sprint("call_", len(results)), next) {
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event["type"], asJSON(event))
	}
}

func asJSON(value any) string {
	text, _ := json.Marshal(value) // maps of strings and numbers
	return string(text)
}

// textOf takes a string, or a list of blocks of text.
func textOf(content json.RawMessage) (text string) {
	var blocks []struct{ Text string }
	if json.Unmarshal(content, &text) != nil && json.Unmarshal(content, &blocks) == nil {
		for _, block := range blocks {
			text += block.Text
		}
	}
	return text
}

func messageEvents(id string, next *step) []object {
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "done"}, "end_turn"
	if next != nil {
		block = object{"type": "tool_use", "id": id, "name": "mcp__hostlink__" + next.tool, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": asJSON(next.args)}, "tool_use"
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	message := object{"id": "msg_" + id, "type": "message", "role": "assistant", "content": []any{}, "usage": usage}
	return []object{
		{"type": "message_start", "message": message},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage},
		{"type": "message_stop"},
	}
}

func responseEvents(id string, next *step) []object {
	item := object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": "done"}}}
	if next != nil {
		item = object{
			"type": "function_call", "call_id": id, "namespace": "mcp__hostlink", "name": next.tool,
			"arguments": asJSON(next.args),
		}
	}
	return []object{
		{"type": "response.created", "response": object{"id": id}},
		{"type": "response.output_item.done", "item": item},
		{"type": "response.completed", "response": object{"id": id}},
	}
}
