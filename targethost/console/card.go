package console

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/targethost/approval"
)

// A card is a waiting call, laid out for the person who decides. Every argument is in
// sight, but for those that the card shows another way: host, intent, and a diff's source.
type card struct {
	Waiting
	// Command is the call's command line, what it types into a shell, or all of a call that has no named arguments.
	Command   string
	Arguments []argument
}

type argument struct{ Name, Value string }

func (a argument) Long() bool { return strings.Contains(a.Value, "\n") || len(a.Value) > 80 }

func newCard(waiting Waiting) card {
	c := card{Waiting: waiting}
	arguments, ok := namedArguments(c.Call)
	if !ok {
		c.Command = c.Call
	}
	command := "command"
	if c.Tool == "host_shell_send" {
		command = "text"
	}
	for _, next := range arguments {
		switch {
		case next == argument{"host", c.Host}, next == argument{"intent", c.Intent}:
		case next.Name == command && c.Command == "":
			c.Command = next.Value
		case c.hasWholeDiff() && slices.Contains([]string{"content", "old", "new", "edits"}, next.Name):
		default:
			c.Arguments = append(c.Arguments, next)
		}
	}
	return c
}

// namedArguments returns the members of a JSON object in their order, with strings unquoted.
func namedArguments(call string) (arguments []argument, ok bool) {
	decoder := json.NewDecoder(strings.NewReader(call))
	if first, _ := decoder.Token(); first != json.Delim('{') || !json.Valid([]byte(call)) {
		return nil, false
	}
	for decoder.More() {
		name, _ := decoder.Token() // the JSON is valid
		var value json.RawMessage
		_ = decoder.Decode(&value)
		next := argument{name.(string), string(value)}
		_ = json.Unmarshal(value, &next.Value) // what is no string stays as it is
		arguments = append(arguments, next)
	}
	return arguments, true
}

// hasWholeDiff is false where a line of the diff says why something is not shown.
func (c card) hasWholeDiff() bool {
	diff := strings.ReplaceAll(c.Diff, "\n\\ No newline at end of file", "")
	return diff != "" && !strings.Contains("\n"+diff, "\n\\")
}

func (c card) Kind() badge {
	switch c.Class {
	case approval.Read:
		return badge{"read", "info"}
	case approval.Write:
		return badge{"write", "warn"}
	case approval.Destructive:
		return badge{"destructive", "bad"}
	}
	return badge{"unclassed", "bad"}
}

// Wish says what the agent wants to do, where the tool is one of ours.
func (c card) Wish() string {
	if wish, ok := map[string]string{
		"host_run": "Run a command", "host_read": "Read a file", "host_ls": "List a folder",
		"host_write": "Write a file", "host_edit": "Edit a file", "host_undo": "Undo a change",
		"host_move": "Move a file or folder", "host_delete": "Delete a file or folder",
		"host_put": "Upload files", "host_get": "Download files", "host_stop": "Stop a job",
		"host_shell_open": "Open a shell", "host_shell_send": "Type into a shell", "host_shell_close": "Close a shell",
		"hostkey accept": "Trust a new key",
	}[c.Tool]; ok {
		return wish
	}
	return c.Tool
}

func (c card) RunPath() string { return Run{ID: c.RunID}.Path() }
