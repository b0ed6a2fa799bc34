package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/intake/tty"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

// askOperator asks one question at the terminal. With none, the reply is empty.
func askOperator(ctx context.Context, question intake.Question) (reply string, err error) {
	if terminal, none := tty.Open(); none == nil {
		defer terminal.Close()
		reply, err = terminal.Ask(ctx, question)
	}
	return reply, err
}

// signInFlags name the sign-in of a saved host. They are read as a run's flags
// are, but nothing unnamed is taken from the keychain or the user's SSH set-up.
type signInFlags struct {
	desk   intake.Desk
	values intake.Flags
	typed  map[string]string // replies, which stand in for variables
}

func addSignInFlags(cmd *cobra.Command, desk intake.Desk) *signInFlags {
	f := &signInFlags{typed: map[string]string{}}
	f.desk = intake.Desk{Home: desk.Home, LookupEnv: func(name string) (string, bool) {
		if value, ok := f.typed[name]; ok {
			return value, true
		}
		return os.LookupEnv(name)
	}}
	flags, v := cmd.Flags(), &f.values
	flags.StringArrayVar(&v.Key, "host-key", nil, "the `PATH` of a private key file, whose content is saved")
	flags.StringArrayVar(&v.Password, "host-password", nil,
		"the `VAR` that holds the password; with no key either, you are asked")
	flags.StringArrayVar(&v.Passphrase, "host-passphrase", nil, "the `VAR` that holds the key's passphrase")
	flags.StringArrayVar(&v.SudoPassword, "host-sudo-password", nil, "the `VAR` that holds the sudo password")
	return f
}

// ask fills in a flag that was not given, unless the reply is empty.
func (f *signInFlags) ask(ctx context.Context, flag *[]string, topic intake.Topic, text string) error {
	if len(*flag) > 0 {
		return nil
	}
	reply, err := askOperator(ctx, intake.Question{Topic: topic, Text: text, Hidden: true})
	if reply != "" {
		f.typed[string(topic)], *flag = reply, []string{string(topic)}
	}
	return err
}

func (f *signInFlags) read(ctx context.Context, name, address string) (api.SignIn, error) {
	v := &f.values
	v.Server = []string{name + "=" + address}
	signIn, err := f.load(ctx)
	if !errors.Is(err, targethost.ErrSignInMissing) {
		return signIn, err
	}
	if len(v.Key) > 0 {
		err = f.ask(ctx, &v.Passphrase, intake.TopicPassphrase, "Passphrase of the key:")
	} else {
		err = f.ask(ctx, &v.Password, intake.TopicPassword, "Password for "+address+":")
	}
	if err == nil && len(f.typed) > 0 {
		err = f.ask(ctx, &v.SudoPassword, intake.TopicSudoPassword, "Password for sudo (Enter for none):")
	}
	if err != nil {
		return api.SignIn{}, err
	}
	return f.load(ctx)
}

func (f *signInFlags) load(ctx context.Context) (api.SignIn, error) {
	if len(f.values.Key)+len(f.values.Password) == 0 {
		return api.SignIn{}, targethost.ErrSignInMissing.Errorf("no sign-in was given").
			Next("Give --host-key PATH or --host-password VAR")
	}
	answers, err := f.desk.Collect(ctx, nil, f.values)
	if err != nil {
		return api.SignIn{}, err
	}
	loaded, err := answers[0].Link.SignIn.Load(ctx)
	signIn := api.SignIn{Password: loaded.Password, SudoPassword: loaded.SudoPassword}
	for _, key := range loaded.Keys { // one at most
		signIn.Key, signIn.Passphrase, signIn.Certificate = key.PEM, key.Passphrase, string(key.Certificate)
	}
	return signIn, err
}
