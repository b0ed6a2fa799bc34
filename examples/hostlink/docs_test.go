package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/internal/dev/manual"
)

// eachLine visits the lines of the module's files that end in suffix, tests aside.
func eachLine(t *testing.T, suffix string, visit func(path, line string)) {
	t.Helper()
	for path, text := range manual.Files(t, suffix) {
		for line := range strings.Lines(text) {
			if !strings.HasSuffix(path, "_test.go") {
				visit(path, line)
			}
		}
	}
}

func flagsIn(text string) (names []string) {
	for _, match := range regexp.MustCompile(`[\s"\[]--([a-z][a-z-]*[a-z])\b(?:[^-]|$)`).FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

func TestCommandLinesInTheDocsExist(t *testing.T) {
	root, checked := rootCommand(intake.Desk{}), 0
	commandLine := regexp.MustCompile("(?:^ {4}|`)hostlink ([a-z][^`|\n]*)|^hostlink ([a-z]+ [^`|\n]*--[^`|\n]*)")
	eachLine(t, ".md", func(path, line string) {
		for _, match := range commandLine.FindAllStringSubmatch(line, -1) {
			ours, _, _ := strings.Cut(match[1]+match[2], " -- ")
			cmd, rest, _ := root.Find(strings.Fields(ours))
			unknown := cmd.HasSubCommands() && len(rest) > 0 && rest[0][0] >= 'a'
			assert.False(t, unknown, "%s: %s has no command %s", path, cmd.CommandPath(), rest)
			for _, name := range flagsIn(ours) {
				assert.True(t, name == "help" || cmd.Flag(name) != nil, "%s: %s has no --%s", path, cmd.CommandPath(), name)
			}
			checked++
		}
	})
	assert.Greater(t, checked, 30)
}

func hasFlag(cmd *cobra.Command, name string) bool {
	for _, sub := range cmd.Commands() {
		if hasFlag(sub, name) {
			return true
		}
	}
	return cmd.Flag(name) != nil
}

func TestNoLibraryMessageNamesAFlag(t *testing.T) {
	root, checked := rootCommand(intake.Desk{}), 0
	// intake.Flags holds a command line's values, so its complaints are about flags.
	programs := regexp.MustCompile(`^(examples/|internal/dev/|intake/flags.go)`)
	eachLine(t, ".go", func(path, line string) {
		if programs.MatchString(path) || !strings.Contains(line, "Errorf(") && !strings.Contains(line, "Next(") {
			return
		}
		for _, name := range flagsIn(line) {
			assert.False(t, hasFlag(root, name), "%s names --%s; use Suggest", path, name)
		}
		checked++
	})
	assert.Greater(t, checked, 100)
}

func TestEveryRemedyIsSpelled(t *testing.T) {
	declared := regexp.MustCompile(`Remedy = "(\w+)"`).FindAllStringSubmatch(manual.Files(t, ".go")["remedy.go"], -1)
	assert.Len(t, remedies, len(declared))
	for _, match := range declared {
		assert.NotEmpty(t, remedies[hostlink.Remedy(match[1])], match[1])
	}
}
