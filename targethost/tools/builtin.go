package tools

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// builtin is made at its first use, since schemas take time to derive.
var builtin = sync.OnceValue(func() []Tool {
	return slices.Concat([]Tool{hostListTool()}, commandTools(), fileTools(), shellTools())
})

// All returns the built-in tools.
func All() []Tool { return slices.Clone(builtin()) }

// ReadOnly returns the built-in tools that change nothing on a server. They list,
// read and download files, as root if the agent sets sudo. None runs the agent's commands.
func ReadOnly() []Tool {
	return slices.DeleteFunc(All(), func(t Tool) bool {
		name, readOnly := t.summary()
		return !readOnly || name == "host_shell_read" || name == "host_output" // nothing would be there to read
	})
}

// Only returns the built-in tools with these names. An unknown name is an error.
func Only(names ...string) ([]Tool, error) { return choose(names, true) }

// Except returns the built-in tools but those with these names. An unknown name
// is an error, since the tool that was meant would stay in.
func Except(names ...string) ([]Tool, error) { return choose(names, false) }

func choose(names []string, keep bool) ([]Tool, error) {
	known := Names(builtin())
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, ErrBadArguments.Errorf("there is no built-in tool named %.40q", name).
				Next("Choose from %s", strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(All(), func(t Tool) bool { return slices.Contains(names, nameOf(t)) != keep }), nil
}

// Names returns the names of tools.
func Names(tools []Tool) []string {
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = nameOf(tool)
	}
	return names
}

func nameOf(tool Tool) string {
	name, _ := tool.summary()
	return name
}

// toolName matches what the makers of models take as a tool's name.
var toolName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

func checkTools(tools []Tool) error {
	for i, tool := range tools {
		if tool == nil || !toolName.MatchString(nameOf(tool)) {
			return ErrBadArguments.Errorf("tool number %d has no usable name", i+1).
				Next(`Name it with up to 64 letters, digits, "-" and "_"`)
		}
		if slices.Contains(Names(tools[:i]), nameOf(tool)) {
			return ErrBadArguments.Errorf("two tools are named %s", nameOf(tool)).Next("Rename one, or leave it out")
		}
	}
	return nil
}
