package tools

import (
	"context"
	"fmt"
	"slices"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
)

// secrets is what a set knows once every host's sign-in has loaded.
type secrets struct {
	masker *mask.Masker
	// weak finds the weak sign-ins anywhere, which is only to judge a found value by.
	weak *mask.Masker
	sudo map[string]bool // the hosts that have a password for sudo
	// answered is how many of them a person gave as a link signed in.
	answered int
}

// An attendedLink may ask a person as it signs in, and so gain secrets during the run.
type attendedLink interface {
	Attend(ctx context.Context) error
	Answered() int
}

func (s *Set) answered() (count int) {
	for _, host := range s.config.Hosts {
		if link, ok := host.Link.(attendedLink); ok {
			count += link.Answered()
		}
	}
	return count
}

// attend gets a sign-in that may take a person done, so that the call masks their answers.
func (c *Call) attend(ctx context.Context) error {
	link, ok := c.host.Link.(attendedLink)
	if !ok {
		return nil
	}
	if err := link.Attend(ctx); err != nil {
		return err
	}
	latest, err := c.set.Masker(ctx)
	if err == nil && latest != c.given {
		c.given = latest
		c.masker = c.fileMasker().WithPieces()
	}
	return err
}

// loadSecrets loads all hosts' secrets at once, since one host can print
// another's. After a failure, the next call tries again.
func (s *Set) loadSecrets(ctx context.Context) (*secrets, error) {
	if loaded := s.secrets.Load(); loaded != nil && loaded.answered == s.answered() {
		return loaded, nil
	}
	if err := s.loading.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.loading.Release(1)
	if loaded := s.secrets.Load(); loaded != nil && loaded.answered == s.answered() {
		return loaded, nil
	}
	loaded := &secrets{sudo: map[string]bool{}, answered: s.answered()}
	var strong, weak []mask.Secret
	names := s.accountAndServerNames()
	for _, host := range s.config.Hosts {
		signIn, err := host.Link.Secrets(ctx, host.ID)
		if err != nil {
			return nil, err
		}
		for _, secret := range signIn {
			if !secret.Weak(names...) {
				strong = append(strong, secret)
				continue
			}
			weak = append(weak, secret)
			if err := s.warnOfWeak(host.ID, secret); err != nil {
				return nil, err
			}
		}
		loaded.sudo[host.ID] = slices.ContainsFunc(signIn, func(secret mask.Secret) bool {
			return secret.Reveal() != "" && secret.Name == host.ID+".sudo_password"
		})
	}
	if err := s.checkNoSignIn(slices.Concat(strong, weak)); err != nil {
		return nil, err
	}
	for _, standIn := range s.config.StandIns {
		strong = append(strong, standIn.Secret)
	}
	loaded.masker, loaded.weak = mask.New(strong...).WithWeak(weak...), mask.New(weak...)
	s.secrets.Store(loaded)
	return loaded, nil
}

// heldBy reports whether value holds a sign-in or a stand-in, in any known form.
func (s *secrets) heldBy(value string) bool {
	return s.masker.WithPieces().Find([]byte(value)) != nil || s.weak.Find([]byte(value)) != nil
}

// checkNoSignIn refuses a stand-in that holds a sign-in, in any form that is masked.
func (s *Set) checkNoSignIn(signIns []mask.Secret) error {
	if len(s.config.StandIns) == 0 {
		return nil
	}
	masker := mask.New(signIns...)
	for _, standIn := range s.config.StandIns {
		if masker.Find([]byte(standIn.Secret.Reveal())) != nil {
			return ErrSecretLeak.
				Errorf("the stand-in secret %s holds a sign-in, which never has a stand-in", standIn.Secret.Name).
				Next("Remove it, or give it a value of its own")
		}
	}
	return nil
}

// accountAndServerNames returns the words that ordinary output of the run's hosts is
// full of, so that a password within one of them is weak.
func (s *Set) accountAndServerNames() (names []string) {
	for _, host := range s.config.Hosts {
		names = append(names, host.ID)
		if link, ok := host.Link.(interface{ Info() targethost.Info }); ok {
			for info := new(link.Info()); info != nil; info = info.Jump {
				names = append(names, info.Address.User, info.Address.Host)
			}
		}
	}
	return names
}

// warnOfWeak does not say what makes the secret weak, which would be a hint at it.
func (s *Set) warnOfWeak(host string, secret mask.Secret) error {
	if secret.Reveal() == "" {
		return nil
	}
	warning := fmt.Sprintf("The secret %s is weak, so it is masked only where it stands as a secret's value: "+
		"if a server prints it elsewhere, the agent sees it. Choose a stronger one.", secret.Name)
	if err := s.config.Receipt.Note(host, warning); err != nil {
		return err
	}
	if s.config.Warn != nil {
		s.config.Warn(warning)
	}
	return nil
}
