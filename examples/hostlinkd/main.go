// Command hostlinkd runs the gateway, or with --handoff serves a single run.
package main

import (
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/intake/tty"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/broker"
	"github.com/hostlink-sdk/hostlink/targethost/gateway"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/netpolicy"
	"github.com/hostlink-sdk/hostlink/targethost/process"
)

type options struct {
	gateway          gateway.Config
	listen           []string
	certificate, key string
	handoff          gateway.Handoff
	group            *int
	signKey          *string
	onApproval       string // the path of a program
}

func main() {
	o, err := parseFlags()
	if err != nil {
		fmt.Fprintln(os.Stderr, "hostlinkd:", err)
		os.Exit(2)
	}
	if err := o.run(); err != nil {
		fmt.Fprintln(os.Stderr, "hostlinkd:", err)
		os.Exit(1)
	}
}

func parseFlags() (*options, error) {
	o := new(options)
	flag.StringVar(&o.gateway.Dir, "dir", "",
		"`folder` for the store, the socket and the runs (default: gateway under hostlink's home)")
	flag.BoolVar(&o.gateway.ResetToken, "reset-token", false,
		"replace the token named operator, and write its file anew")
	flag.Func("listen", "also listen on this `address`, HOST:PORT or unix:PATH; repeatable",
		func(address string) error {
			o.listen = append(o.listen, address)
			return nil
		})
	flag.StringVar(&o.certificate, "tls-cert", "", "PEM `file` with the certificate for TCP; needed beyond loopback")
	flag.StringVar(&o.key, "tls-key", "", "PEM `file` with its key")
	flag.Func("allow-network", "narrow the hosts' addresses to this `CIDR`; repeatable", func(text string) error {
		networks, err := netpolicy.ParseNetworks([]string{text})
		o.gateway.Policy.Networks = append(o.gateway.Policy.Networks, networks...)
		return err
	})
	flag.BoolVar(&o.gateway.Policy.PublicOnly, "public-only", false, "refuse hosts on private networks")
	flag.BoolVar(&o.gateway.Policy.IPv6, "ipv6", false, "allow hosts that have only IPv6")
	flag.Func("socket-group", "let the group with this `id` connect to --socket or --listen unix:PATH",
		func(text string) error {
			id, err := strconv.ParseUint(text, 10, 31)
			o.group = new(int(id))
			return err
		})
	flag.Func("notify-command",
		"the `program` that brings people their observation codes (default: print them at this terminal)",
		func(name string) error {
			path, err := exec.LookPath(name)
			o.gateway.Notifier = broker.CommandNotifier(path)
			return err
		})
	flag.Func("on-approval", "start this `program` for each call that waits", func(name string) (err error) {
		o.onApproval, err = exec.LookPath(name)
		return err
	})
	flag.Func("sign-key", "sign receipts with the Ed25519 private key in this `file`", func(path string) error {
		o.signKey = &path
		return nil
	})
	flag.StringVar(&o.handoff.From, "handoff", "", "serve the one run that was handed over in this `folder`")
	flag.StringVar(&o.handoff.Socket, "socket", "hostlink.sock", "with --handoff: the `path` of the agent's socket")
	flag.StringVar(&o.handoff.RunDir, "run-dir", ".", "with --handoff: the `folder` for scratch/ and receipts/")
	flag.Parse()
	var err error
	if flag.NArg() > 0 {
		err = errors.New("bad_arguments: hostlinkd takes only flags. See hostlinkd --help")
	}
	flag.Visit(func(f *flag.Flag) { // a flag that limits must not pass unheeded
		forHandoff := slices.Contains([]string{"handoff", "socket", "run-dir"}, f.Name)
		if f.Name != "socket-group" && f.Name != "sign-key" && forHandoff != (o.handoff.From != "") {
			err = fmt.Errorf("bad_arguments: --%s has no effect here. --handoff DIR takes --socket, "+
				"--socket-group, --run-dir and --sign-key alone", f.Name)
		}
		if value, ok := f.Value.(flag.Getter); ok && value.Get() == "" { // an unset variable must not pass for the default
			err = fmt.Errorf("bad_arguments: --%s needs a value. See hostlinkd --help", f.Name)
		}
	})
	return o, err
}

func (o *options) run() error {
	if err := process.Guard(); err != nil {
		return err
	}
	ctx, stop := process.Context(context.Background())
	defer stop()
	if o.signKey != nil {
		key, err := receipt.LoadSigningKey(*o.signKey)
		if err != nil {
			return err
		}
		o.gateway.SigningKey, o.handoff.SigningKey = key, key
	}
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	if o.handoff.From != "" {
		o.handoff.Group, o.handoff.Log = o.group, log
		o.handoff.Token = mask.NewSecret("token", intake.Desk{}.Secret("HOSTLINK_TOKEN"))
		return gateway.ServeHandoff(ctx, o.handoff)
	}
	o.gateway.Log = log
	return o.serve(ctx)
}

func (o *options) serve(ctx context.Context) (err error) {
	if o.gateway.Dir == "" {
		home, err := intake.Desk{}.HomeDir()
		if err != nil {
			return err
		}
		o.gateway.Dir = filepath.Join(home, api.LocalDir)
	}
	shared := gateway.ListenOptions{Group: o.group}
	if o.certificate != "" || o.key != "" {
		pair, err := tls.LoadX509KeyPair(o.certificate, o.key)
		if err != nil {
			return fmt.Errorf("%w: the certificate cannot be loaded: %w. Check --tls-cert and --tls-key",
				gateway.ErrListen, err)
		}
		shared.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	}
	if o.gateway.Notifier == nil {
		if terminal, err := tty.Open(); err == nil { // never standard error, which may be a log
			defer terminal.Close()
			_, out := terminal.Streams()
			o.gateway.Notifier = broker.TerminalNotifier{Terminal: out}
		}
	}
	g, err := gateway.Open(ctx, o.gateway)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, g.Close()) }()
	if o.onApproval != "" {
		defer g.OnApproval(func(ctx context.Context, pending approval.Pending) {
			o.tell(ctx, pending, g.CardURL(pending.ID))
		})()
	}
	var listeners []*gateway.Listener
	var options gateway.ListenOptions // the first socket is the operator's alone
	for _, address := range slices.Concat([]string{"unix:" + filepath.Join(o.gateway.Dir, api.SocketFile)}, o.listen) {
		listener, err := gateway.Listen(address, options)
		if err != nil {
			return err
		}
		defer listener.Close()
		listeners, options = append(listeners, listener), shared
	}
	for _, listener := range listeners {
		o.gateway.Log.Info("listening", "address", listener.Address())
	}
	return g.Serve(ctx, listeners...)
}

// tell runs the program of --on-approval.
func (o *options) tell(ctx context.Context, pending approval.Pending, link string) {
	if err := (approval.Program{Path: o.onApproval, Env: os.Environ()}).Tell(ctx, pending, link); err != nil {
		o.gateway.Log.Warn(err.Error())
	}
}
