package tools

import (
	"fmt"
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
// read and download files, as root if the agent sets sudo, and follow a download that
// has become a job. None runs the agent's commands.
func ReadOnly() []Tool {
	return slices.DeleteFunc(All(), func(t Tool) bool {
		return !t.describe().ReadOnly || nameOf(t) == "host_shell_read" // no shell would be there to read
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

func nameOf(tool Tool) string { return tool.describe().Name }

// Parse returns the built-in tools in a list such as a person types: names and the
// words read-only and all, separated by commas. A name after "-" is left out, of
// all the tools if the list starts with it.
func Parse(list string) ([]Tool, error) {
	chosen := map[string]bool{}
	for i, word := range strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' || r == ' ' }) {
		name, leftOut := strings.CutPrefix(word, "-")
		named, err := Only(name)
		if group, ok := map[string]func() []Tool{"read-only": ReadOnly, "all": All}[name]; ok {
			named = group()
		} else if err != nil {
			return nil, ErrBadArguments.Errorf("word %d of the list of tools is no tool's name", i+1).
				Next("Choose from read-only, all, %s", strings.Join(Names(builtin()), ", "))
		}
		if i == 0 && leftOut {
			for _, tool := range builtin() {
				chosen[nameOf(tool)] = true
			}
		}
		for _, tool := range named {
			chosen[nameOf(tool)] = !leftOut
		}
	}
	tools := slices.DeleteFunc(All(), func(t Tool) bool { return !chosen[nameOf(t)] })
	if len(tools) == 0 {
		return nil, ErrBadArguments.Errorf("the list of tools is empty").Next("Name a tool, or read-only, or all")
	}
	return tools, nil
}

// Describe returns what a client is told of tools, before there is a run. The
// definitions cannot be called.
func Describe(tools []Tool) []Definition {
	definitions := make([]Definition, len(tools))
	for i, tool := range tools {
		definitions[i] = tool.describe()
		definitions[i].Call, definitions[i].Text, definitions[i].Instructions = nil, nil, instructions(nil)
		if definitions[i].Name == "host_get" { // the run may give it a person's folder to write to
			definitions[i].ReadOnly, definitions[i].Destructive = false, true
		}
	}
	return definitions
}

// instructions start with what the tools are for, as some clients show a model little more.
func instructions(hosts []string) string {
	const mostNamed = 16
	servers := "remote servers"
	switch {
	case len(hosts) == 1:
		servers = "the remote server " + hosts[0]
	case len(hosts) > mostNamed:
		servers = fmt.Sprintf("%d remote servers (%s, ...)", len(hosts), strings.Join(hosts[:mostNamed], ", "))
	case len(hosts) > 1:
		servers = "the remote servers " + strings.Join(hosts, ", ")
	}
	return "Work on " + servers + " over SSH, which your local shell and file tools do not reach. " +
		"The sign-in is held for you, so do not run ssh. " +
		"Give a tool host (a server's id) if there are several, and intent (why, in a few words, for the log)."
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
