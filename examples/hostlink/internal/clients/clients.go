// Package clients adds a server to the settings of an MCP client.
package clients

import (
	"context"
	"encoding/json"
	"maps"
	"os/exec"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

const commandLimit = time.Minute

// An Entry tells a client how to start a server.
type Entry struct {
	Name    string
	Command string
	Args    []string
	Env     map[string]string // written out, so never a secret
	PassOn  []string          // variables that the server gets from the client's own environment
}

// A Client is a program that starts MCP servers.
type Client struct {
	Name string
	// Program is its command line, or "" if that cannot add an entry.
	Program string
	// File is where a person pastes what Text returns.
	File string
	// Scope says where an entry that Add made applies.
	Scope string

	Text func(Entry) string
	Add  func(context.Context, Entry) error
}

// All returns the clients that are known.
func All() []Client {
	return []Client{{
		Name: "claude", Program: "claude", File: ".mcp.json", Scope: "in this folder",
		Text: func(e Entry) string { return settings("mcpServers", e.Name, inheriting(e)) },
		Add: func(ctx context.Context, e Entry) error {
			return run(ctx, "claude", "mcp", "add-json", e.Name, compact(inheriting(e)))
		},
	}, {
		Name: "codex", Program: "codex", File: "~/.codex/config.toml", Scope: "in every folder",
		Text: codexText, Add: addToCodex,
	}, {
		Name: "cursor", File: "~/.cursor/mcp.json",
		Text: func(e Entry) string { return settings("mcpServers", e.Name, substituting(e)) },
	}, {
		Name: "vscode", Program: "code", File: ".vscode/mcp.json", Scope: "in every workspace",
		Text: func(e Entry) string { return settings("servers", e.Name, substituting(e)) },
		Add: func(ctx context.Context, e Entry) error {
			named := substituting(e)
			named.Name = e.Name
			return run(ctx, "code", "--add-mcp", compact(named))
		},
	}}
}

// A server is an entry in the JSON that all but Codex use.
type server struct {
	Name    string            `json:"name,omitempty"`
	Type    string            `json:"type"`
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
}

// inheriting is for a client that passes its whole environment on.
func inheriting(e Entry) server {
	env := map[string]string{}
	maps.Copy(env, e.Env)
	return server{Type: "stdio", Command: e.Command, Args: e.Args, Env: env}
}

// substituting is for a client that fills in ${env:NAME}.
func substituting(e Entry) server {
	s := inheriting(e)
	for _, name := range e.PassOn {
		s.Env[name] = "${env:" + name + "}"
	}
	return s
}

func settings(key, name string, s server) string {
	text, _ := json.MarshalIndent(map[string]map[string]server{key: {name: s}}, "", "  ") // strings alone
	return string(text) + "\n"
}

// compact returns JSON, whose strings and lists of them are TOML too.
func compact[T string | []string | server](value T) string {
	text, _ := json.Marshal(value) // strings alone
	return string(text)
}

func run(ctx context.Context, program string, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, commandLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.WaitDelay = time.Second
	if out, err := cmd.CombinedOutput(); err != nil {
		return tools.ErrFailed.Errorf("%s did not add the entry (%w): %.500s", program, err,
			strings.TrimSpace(string(out))).
			Next("If one of that name is in the way, remove it there or give another --name")
	}
	return nil
}
