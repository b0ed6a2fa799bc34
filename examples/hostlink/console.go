package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os/user"
	"time"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/console"
)

func consoleCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "console",
		Short: "Approve calls, follow runs and replay shells in a browser",
		Long: `Serve a page on loopback for this user's runs, and print a link that lets one
browser in. While it serves, calls that need approval wait for an answer there.`,
		Args: cobra.NoArgs,
	}
	port := cmd.Flags().Uint16("port", 0, "listen on this `PORT` of 127.0.0.1, not on a free one")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		home, err := desk.HomeDir()
		if err != nil {
			return err
		}
		person := "console"
		if me, err := user.Current(); err == nil {
			person = me.Username
		}
		return serveConsole(cmd.Context(), home, person, *port, func() {})
	}
	addGatewayLink(cmd, desk)
	return cmd
}

// serveConsole serves the runs under home until ctx ends. It calls ready once their calls would wait.
func serveConsole(ctx context.Context, home, person string, port uint16, ready func()) error {
	listener, err := net.Listen("tcp", netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), port).String())
	if err != nil {
		return fmt.Errorf("%w. Choose another --port, or leave it out", err)
	}
	defer listener.Close()
	origin := "http://" + listener.Addr().String()
	local, err := console.OpenLocal(home, origin+console.CardLink("", ""))
	if err != nil {
		return err
	}
	defer local.Close()

	access := console.Access{Name: person, Approvals: local, Runs: local}
	pages := console.New(console.Config{})
	warn("open this link within 15 minutes. It lets one browser in. Ctrl-C ends the console.")
	if err := say("%s", origin+pages.Link(access)); err != nil {
		return err
	}
	ready()

	server := &http.Server{Handler: pages, ReadTimeout: time.Minute, WriteTimeout: 5 * time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
