package clients

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

func codexHeader(name string) string { return "[mcp_servers." + name + "]\n" }

func codexPassOn(e Entry) string { return "env_vars = " + compact(e.PassOn) + "\n" }

func codexText(e Entry) string {
	var text strings.Builder
	text.WriteString(codexHeader(e.Name) + codexPassOn(e))
	fmt.Fprintf(&text, "command = %s\nargs = %s\n", compact(e.Command), compact(e.Args))
	for _, name := range slices.Sorted(maps.Keys(e.Env)) {
		fmt.Fprintf(&text, "env.%s = %s\n", name, compact(e.Env[name]))
	}
	return text.String()
}

func addToCodex(ctx context.Context, e Entry) error {
	if run(ctx, "codex", "mcp", "get", e.Name) == nil { // it would replace that without a word
		return intake.ErrBadArguments.Errorf("codex already has an entry %s", e.Name).
			Next("Remove it with codex mcp remove %s, or give another --name", e.Name)
	}
	args := []string{"mcp", "add", e.Name}
	for name, value := range e.Env {
		args = append(args, "--env", name+"="+value)
	}
	if err := run(ctx, "codex", slices.Concat(args, []string{"--", e.Command}, e.Args)...); err != nil {
		return err
	}
	// Codex passes on only the variables that an entry names, and its command cannot name any.
	if err := insertAfter(codexHeader(e.Name), codexPassOn(e)); err != nil {
		return tools.ErrFailed.Errorf("the entry is added, but passes no variables on: %w", err).
			Next("Add the line %s to it in Codex's config.toml", strings.TrimSpace(codexPassOn(e)))
	}
	return nil
}

// insertAfter replaces Codex's settings whole, with line below header.
func insertAfter(header, line string) error {
	home, _ := os.UserHomeDir() // without one, the file is not found
	path, err := filepath.EvalSymlinks(filepath.Join(cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex")),
		"config.toml"))
	if err != nil {
		return err
	}
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	at := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(strings.TrimSpace(header)) + `\r?\n`).FindIndex(old)
	if at == nil {
		return fmt.Errorf("%s has no table %s", path, strings.TrimSpace(header))
	}
	staged := path + ".hostlink"
	if err := os.WriteFile(staged, slices.Concat(old[:at[1]], []byte(line), old[at[1]:]), 0o600); err != nil {
		return errors.Join(err, os.Remove(staged))
	}
	return os.Rename(staged, path)
}
