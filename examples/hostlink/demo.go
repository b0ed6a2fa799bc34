package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/intake/tty"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/netpolicy"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
	"github.com/hostlink-sdk/hostlink/targethost/undo"
)

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Show a whole run against an embedded SSH server",
		Long: `Show a whole run against an embedded SSH server. It needs no set-up and no
terminal, sends nothing off this computer, and leaves nothing behind.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			server, err := hosttest.Start(hosttest.Options{Name: "demo.test"})
			if err != nil {
				return err
			}
			dir, err := os.MkdirTemp("", "hostlink-demo-")
			if err == nil {
				err = errors.Join((&demo{server: server, dir: dir}).play(cmd.Context()), os.RemoveAll(dir))
			}
			return errors.Join(err, server.Close())
		},
	}
}

// A demo plays the person and the agent. All else is real.
type demo struct {
	server *hosttest.Server
	dir    string
	run    *runner.Run
	steps  int
}

func (d *demo) play(ctx context.Context) (err error) {
	// Like many a real server, this one has the password lying in a file.
	settings := "user=app\npassword=" + d.server.SignIn().Password.Reveal() + "\n"
	const validate = "grep -q '^user=.' app.conf || { echo app.conf names no user; exit 1; }\n"
	for name, content := range map[string]string{"app.conf": settings, "validate.sh": validate} {
		if err := os.WriteFile(filepath.Join(d.server.Dir(), name), []byte(content), 0o600); err != nil {
			return err
		}
	}

	d.step("The server's host key is new, so a person is asked about it.")
	link := d.server.Config()
	link.HostKeys = knownhosts.Verifier{Ask: d.checkHostKey}
	d.run, err = runner.Start(ctx, runner.Config{Answers: intake.Answers{{ID: "server", Link: link}}, Dir: d.dir})
	if err != nil {
		return err
	}
	if err := errors.Join(d.work(ctx), d.run.Close()); err != nil {
		return err
	}

	if err := d.undo(ctx); err != nil {
		return err
	}

	d.step("Some addresses are never a target host. This computer is one.")
	link.Address.Host = "127.0.0.1" // the link's dialer knows the embedded server alone
	if _, err = targethost.Probe(ctx, link); !errors.Is(err, netpolicy.ErrAddressRefused) {
		return errors.Join(errors.New("the address was not refused"), err)
	}
	fmt.Println("  ", err)

	d.step("The agent's run has left a receipt.")
	fmt.Println()
	if _, err := receipt.Verify(d.dir, nil); err != nil {
		return err
	}
	return receipt.Show(os.Stdout, d.dir)
}

func (d *demo) checkHostKey(_ context.Context, offer knownhosts.Offer) (bool, error) {
	matches := offer.Fingerprint == d.server.Config().HostKeys.Pin
	fmt.Printf("   %s offers %s %s\n", offer.Host, offer.Type, offer.Fingerprint)
	if matches {
		fmt.Println("   That is the key which the demo gave its server: accepted.")
	}
	return matches, nil
}

// work makes the agent's calls.
func (d *demo) work(ctx context.Context) error {
	const script = `printf 'Release to install? '\nread release\necho \"installed $release\"\n`
	var opened struct{ Shell string }
	for _, call := range []struct{ step, tool, arguments string }{
		{"The agent runs a command.", "host_run", `{"command":"uname -s"}`},
		{"The server prints the password. The agent does not get it.", "host_run", `{"command":"cat app.conf"}`},
		{"The agent breaks the config. Its check fails, and the server puts the file back.", "host_edit",
			`{"path":"app.conf","old":"user=app","new":"user=","check":"sh validate.sh"}`},
		{"This edit passes.", "host_edit",
			`{"path":"app.conf","old":"user=app","new":"user=web","check":"sh validate.sh"}`},
		{"The agent writes a file.", "host_write", `{"path":"install.sh","content":"` + script + `"}`},
		{"It opens a shell, starts that script, and answers its prompt.", "host_shell_open", `{}`},
		{"", "host_shell_send", `{"shell":%q,"text":"sh install.sh","keys":["enter"],"wait_for":"install\\? "}`},
		{"", "host_shell_send", `{"shell":%q,"text":"2.4","keys":["enter"],"wait_for":"installed 2.4"}`},
		{"", "host_shell_close", `{"shell":%q}`},
	} {
		if call.step != "" {
			d.step(call.step)
		} else {
			call.arguments = fmt.Sprintf(call.arguments, opened.Shell)
		}
		fmt.Println("   ->", call.tool, call.arguments)
		result, err := d.run.Tools().Call(ctx, call.tool, json.RawMessage(call.arguments))
		if errors.Is(err, tools.ErrCheckFailed) {
			result, err = json.Marshal(tools.FailureOf(err))
		}
		if err != nil {
			return err
		}
		fmt.Println("   <-", tty.Printable(string(result)))
		if err := json.Unmarshal(result, &opened); err != nil {
			return err
		}
	}
	return nil
}

// undo is the person's part once the run has ended.
func (d *demo) undo(ctx context.Context) error {
	d.step("Afterwards a person reads what changed: hostlink receipt show --changes")
	fmt.Println()
	if err := receipt.ShowChanges(os.Stdout, d.dir); err != nil {
		return err
	}

	d.step("And takes it back: hostlink undo")
	fmt.Println()
	changes, err := undo.Open(d.dir, nil)
	if err != nil {
		return err
	}
	run, err := runner.Start(ctx, runner.Config{
		Answers: intake.Answers{{ID: "server", Link: d.server.Config()}}, Tools: changes.Tools(),
		Dir: filepath.Join(d.dir, "undo"),
	})
	if err != nil {
		return err
	}
	return errors.Join(takeBack(ctx, changes, run, func(int) error { return nil }), run.Close())
}

func (d *demo) step(title string) {
	if d.steps++; d.steps > 1 {
		fmt.Println()
	}
	fmt.Printf("%d. %s\n", d.steps, title)
}
