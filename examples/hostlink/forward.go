package main

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/forward"
)

// A side is one end of a forward: this computer, or the server.
type side struct {
	name   string
	listen func(ctx context.Context, network, address string) (net.Listener, error)
	dial   func(ctx context.Context, network, address string) (net.Conn, error)
}

func forwardCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forward RUN-FLAGS (-L | -R) [BIND:]PORT:HOST:PORT...",
		Short: "Forward ports or sockets through the server, until interrupted",
		Long: `Forward ports or sockets through the server, until interrupted.

The syntax is ssh's, and a path may stand for either end. A forward listens on
loopback unless it names another address, and comes back after a lost link.`,
		Example: "  hostlink forward --intake admin@box -L 8080:localhost:80",
		Args:    cobra.NoArgs,
	}
	local := cmd.Flags().StringArrayP("local", "L", nil,
		"listen here and connect from the server, by `ROUTE`; repeatable")
	remote := cmd.Flags().StringArrayP("remote", "R", nil,
		"listen on the server and connect from here, by `ROUTE`; repeatable")
	flags := addLinkFlags(cmd, desk)
	flags.recorded = true
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		outward, errOut := parseRoutes(*local)
		inward, errIn := parseRoutes(*remote)
		if err := errors.Join(errOut, errIn); err != nil {
			return exitError{exitUsage, err}
		}
		if len(outward)+len(inward) == 0 {
			return usageError(cmd, "there is no -L or -R")
		}
		request := approval.Request{Call: fmt.Sprintf("-L %q -R %q", *local, *remote), Class: approval.Unclassed}
		return flags.use(cmd.Context(), request, func(link *targethost.Link) error {
			here := side{"this computer", listenHere, new(net.Dialer).DialContext}
			there := side{"the server", link.Listen, link.DialContext}
			group, ctx := errgroup.WithContext(cmd.Context())
			for _, route := range outward {
				group.Go(func() error { return carry(ctx, route, here, there) })
			}
			for _, route := range inward {
				group.Go(func() error { return carry(ctx, route, there, here) })
			}
			return failWith(exitFailure, group.Wait())
		})
	}
	return cmd
}

func listenHere(ctx context.Context, network, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, network, address)
	if err != nil {
		return nil, targethost.ErrPermissionDenied.Errorf("this computer refused to %w", err).
			Next("Check that the address is this computer's, free, and open to your user")
	}
	return listener, nil
}

func parseRoutes(specs []string) ([]forward.Route, error) {
	var routes []forward.Route
	for _, spec := range specs {
		route, err := forward.ParseRoute(spec)
		if err != nil {
			return nil, err
		}
		routes = append(routes, route)
	}
	return routes, nil
}

func carry(ctx context.Context, route forward.Route, from, to side) error {
	listener, err := from.listen(ctx, route.ListenNetwork, route.ListenAddress)
	if err != nil {
		return err
	}
	// The forward works whether or not anyone reads this.
	_ = say("%s on %s leads to %s from %s", listener.Addr(), from.name, route.DialAddress, to.name)
	return forward.Join(ctx, listener, func(ctx context.Context) (net.Conn, error) {
		conn, err := to.dial(ctx, route.DialNetwork, route.DialAddress)
		if ctx.Err() == nil {
			printError(nil, err)
		}
		return conn, err
	})
}
