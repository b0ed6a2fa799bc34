package main

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/intake"
)

var commandOrFlag = regexp.MustCompile(`\bhostlink((?: [a-z]+)+)|--([a-z-]+)`)

// follow checks that each command in advice exists, and takes the flags behind it. It returns
// the flags before any command.
func follow(t *testing.T, root *cobra.Command, advice string) (own []string) {
	t.Helper()
	var named *cobra.Command
	for _, match := range commandOrFlag.FindAllStringSubmatch(advice, -1) {
		switch words, flag := strings.Fields(match[1]), match[2]; {
		case flag == "":
			named, _, _ = root.Find(words)
			require.False(t, named.HasSubCommands(), advice)
		case named == nil:
			own = append(own, flag)
		default:
			assert.NotNil(t, named.Flag(flag), advice)
		}
	}
	return own
}

func TestEachRemedyIsSpelledSoThatTheCommandTakesIt(t *testing.T) {
	t.Parallel()
	root := rootCommand(intake.Desk{})
	for _, line := range []string{
		"mcp", "exec --schedule nightly", "handoff", "schedule create", "signin save", "hosts add", "hostkey accept",
	} {
		cmd, args, err := rootCommand(intake.Desk{}).Find(strings.Fields(line))
		require.NoError(t, err)
		require.NoError(t, cmd.ParseFlags(args))
		for remedy := range remedies {
			advice := advise(cmd, intake.ErrBadArguments.Errorf("it failed").Suggest(remedy, "")).Error()
			for _, flag := range follow(t, root, advice) {
				assert.NotNil(t, cmd.Flag(flag), "%s: %s", line, advice)
				assert.True(t, len(args) == 0 || flag == "scratch", "a schedule refuses it: %s", advice)
			}
			assert.False(t, cmd.Flag("intake") == nil && strings.Contains(advice, "ID="), "%s: %s", line, advice)
			if len(args) > 0 && remedy == hostlink.SetSudoPassword {
				assert.Contains(t, advice, "rm nightly, then hostlink schedule create nightly with --host-sudo-password")
			}
		}
	}
}

func TestEachCommandThatANextStepNamesExists(t *testing.T) {
	t.Parallel()
	nextStep := regexp.MustCompile(`Next\("[^"]*?(?:with|run|or|Start|Run|,) (hostlink [^",;]*)`)
	root, module, found := rootCommand(intake.Desk{}), os.DirFS("../.."), 0
	require.NoError(t, fs.WalkDir(module, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") {
			return err
		}
		source, err := fs.ReadFile(module, path)
		for _, match := range nextStep.FindAllSubmatch(source, -1) {
			follow(t, root, string(match[1]))
			found++
		}
		return err
	}))
	assert.Greater(t, found, 10)
}
