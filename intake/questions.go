package intake

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/intake/internal/envelope"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/sshkey"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
)

// The choices of TopicMethod.
const (
	methodSaved    = "saved"
	methodKeyFile  = "key file"
	methodPassword = "password"
	methodOwnKeys  = "my ssh keys"
)

// ask puts a question, and tidies a reply that is no secret.
func (d Desk) ask(ctx context.Context, id string, question Question) (string, error) {
	question.Host = id
	reply, err := d.Prompter.Ask(ctx, question)
	if err != nil || question.Hidden {
		return reply, err
	}
	return cmp.Or(strings.TrimSpace(reply), question.Default), nil
}

func (h *hop) confirm(ctx context.Context, question Question) (bool, error) {
	question.Default = "no"
	reply, err := h.desk.ask(ctx, h.host.id, question)
	return err == nil && (strings.EqualFold(reply, "yes") || strings.EqualFold(reply, "y")), err
}

func (h *hop) askSecret(ctx context.Context, topic Topic, text string) (mask.Secret, error) {
	value, err := h.desk.ask(ctx, h.host.id, Question{Topic: topic, Text: text, Hidden: true})
	return mask.NewSecret(string(topic), value), err
}

// askServer returns "" for an optional host that stays unanswered.
func (d Desk) askServer(ctx context.Context, host request) (server string, err error) {
	optional := host.optional
	if d.Prompter == nil {
		if optional {
			return "", nil
		}
		return "", fault.BadArguments.Errorf("the target host %q has no address, and there is nobody to ask", host.id).
			Next("Name its server as [user@]host[:port]").Suggest(hostlink.SetServer, host.id)
	}
	text := "Which server?"
	if host.id != defaultID {
		text = "Which server is " + host.id + "?"
	}
	text = cmp.Or(host.prompt, text) + " ([user@]host[:port]"
	if optional {
		text += ", or Enter for none"
	}
	err = d.askAgain(func() (err error) {
		server, err = d.ask(ctx, host.id, Question{Topic: TopicServer, Text: text + ")", Choices: d.recent()})
		if err == nil && (server != "" || !optional) {
			_, err = targethost.ParseAddress(server)
		}
		return err
	}, fault.BadAddress)
	return server, err
}

// askSignInAfter asks for a password again if the last try was a typed one. People
// retype it without looking, and the menu would echo it.
func (h *hop) askSignInAfter(
	ctx context.Context, last targethost.SignIn, want request, named namedSignIn,
) (_ targethost.SignIn, err error) {
	if last.Source == sourcePrompt && last.Password.Reveal() != "" {
		last.Password, err = h.askSecret(ctx, TopicPassword, "Password for "+h.name()+" (Enter for another way):")
		if err != nil || last.Password.Reveal() != "" {
			return last, err
		}
	}
	return h.askSignIn(ctx, want, named)
}

func (h *hop) askSignIn(ctx context.Context, want request, named namedSignIn) (signIn targethost.SignIn, err error) {
	methods := []string{methodKeyFile, methodPassword}
	ownKeys, err := h.ownKeys(ctx, named.passphrase, want.keep.hasAgent())
	if err == nil {
		methods = append(methods, methodOwnKeys)
	}
	if h.isSaved() && want.keep != replace {
		methods = slices.Insert(methods, 0, methodSaved)
	}
	method, err := h.desk.ask(ctx, h.host.id, Question{
		Topic: TopicMethod, Text: "How do you sign in to " + h.name() + "?", Choices: methods, Default: methods[0],
	})
	if err != nil {
		return signIn, err
	}
	signIn.Source = sourcePrompt
	switch method = pick(methods, method); method {
	case methodSaved:
		signIn, err = h.saved(ctx)
	case methodOwnKeys:
		signIn = ownKeys
	case methodKeyFile:
		signIn.Keys, err = h.askKey(ctx, named.passphrase)
	case methodPassword:
		signIn.Password, err = h.askSecret(ctx, TopicPassword, "Password for "+h.name()+":")
	default:
		err = fault.SignInMissing.Errorf("that is not one of the ways to sign in").Next("Pick one from the list")
	}
	return signIn, err
}

// pick returns the choice that starts with reply, or "".
func pick(choices []string, reply string) string {
	for _, choice := range choices {
		if strings.HasPrefix(choice, strings.ToLower(reply)) {
			return choice
		}
	}
	return ""
}

func (h *hop) askKey(ctx context.Context, passphrase mask.Secret) ([]targethost.Key, error) {
	question := Question{Topic: TopicKeyFile, Text: "Private key file:"}
	if i := slices.IndexFunc(h.setup.IdentityFiles, exists); i >= 0 {
		question.Default = h.setup.IdentityFiles[i]
	}
	path, err := h.desk.ask(ctx, h.host.id, question)
	if err != nil {
		return nil, err
	}
	key, info, err := h.readKey(h.desk.absolute(strings.Trim(path, `"'`))) // a file dropped on a terminal comes quoted
	if key.Passphrase = passphrase; err == nil && info.Locked && passphrase.Reveal() == "" {
		key, err = h.askPassphrase(ctx, key)
	}
	return []targethost.Key{key}, err
}

func (h *hop) askPassphrase(ctx context.Context, key targethost.Key) (targethost.Key, error) {
	err := h.desk.askAgain(func() (err error) {
		if key.Passphrase, err = h.askSecret(ctx, TopicPassphrase, "Passphrase for "+key.Path+":"); err == nil {
			key, err = key.Unlock()
		}
		return err
	}, sshkey.ErrPassphrase)
	return key, err
}

func (h *hop) askSudo(ctx context.Context, hint string) (mask.Secret, error) {
	return h.askSecret(ctx, TopicSudoPassword, "Sudo password for "+h.name()+" ("+hint+"):")
}

const maxRecent = 5

func (d Desk) recentFile() string { return filepath.Join(d.Home, "recent.json") }

// recent returns the servers that the person last named, latest first. They are
// a convenience, so no failure to read or write them stops a run.
func (d Desk) recent() []string {
	servers, _ := envelope.Load[[]string](d.recentFile()) // noteRecent tells of a newer file
	return servers
}

func (d Desk) noteRecent(server string) {
	servers, err := envelope.Load[[]string](d.recentFile())
	if errors.Is(err, fault.NewerFormat) {
		d.Prompter.Tell("The run goes on, and leaves the list of recent servers as it is: " + err.Error())
		return
	}
	if slices.Index(servers, server) == 0 {
		return
	}
	servers = slices.DeleteFunc(servers, func(old string) bool { return old == server })
	servers = slices.Insert(servers, 0, server)
	_ = envelope.Save(d.recentFile(), envelope.V1, servers[:min(len(servers), maxRecent)])
}
