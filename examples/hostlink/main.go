// Hostlink lets an agent work a server over SSH without holding the session or
// the sign-in. It is flags and printing over the module's public packages.
//
// Run "hostlink demo" to see a whole run, and "hostlink help" for the commands.
package main

import (
	"context"
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/process"
)

// windDown is how long after one signal another is taken as its echo. A later
// one ends the program at once.
const windDown = 3 * time.Second

func main() {
	os.Exit(execute(intake.Desk{UserSetup: true}, os.Args[1:]))
}

// execute runs one command line, and returns the exit status. Through desk it
// reaches the network, the keychain and the user's files.
func execute(desk intake.Desk, args []string) int {
	if err := process.Guard(); err != nil {
		return report(nil, err)
	}
	ctx, stop := process.Context(context.Background())
	defer stop()
	context.AfterFunc(ctx, func() { time.AfterFunc(windDown, stop) })

	root := rootCommand(desk)
	root.SetArgs(args)
	return report(root.ExecuteContextC(ctx))
}

func rootCommand(desk intake.Desk) *cobra.Command {
	root := &cobra.Command{
		Use:     "hostlink",
		Short:   "Let an agent work a server over SSH, without the session or the sign-in",
		Version: version(),

		SilenceErrors: true,
		SilenceUsage:  true,
	}
	addGroup(root, "The agent's view, masked and recorded:",
		withConsole(demoCommand()), setupCommand(desk), mcpCommand(desk), callCommand(desk), runCommand(desk),
		handoffCommand(desk), scratchCommand(desk))
	addGroup(root, "Watching the agent:", consoleCommand(desk))
	addGroup(root, "Your own use of a link, with exact bytes:",
		execCommand(desk), putCommand(desk), getCommand(desk), forwardCommand(desk))
	addGroup(root, "Before and after a run:",
		manifestCommand(), receiptCommand(desk), undoCommand(desk), signinCommand(desk),
		hostkeyCommand(desk), scheduleCommand(desk))
	addGroup(root, "For the operator of a gateway:", gatewayCommands(desk)...)
	addGroup(root, "Observation, through a gateway:", observeCommand(desk), connectorCommand(desk))
	checkUsage(root)
	return root
}

// addGroup adds commands that the help lists under one title.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
