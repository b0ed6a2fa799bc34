package tools

import (
	"context"
	"fmt"
	"slices"

	"github.com/hostlink-sdk/hostlink/mask"
)

// secrets is what a set knows once every host's sign-in has loaded.
type secrets struct {
	masker *mask.Masker
	sudo   map[string]bool // the hosts that have a password for sudo
}

// loadSecrets loads all hosts' secrets at once, since one host can print
// another's. After a failure, the next call tries again.
func (s *Set) loadSecrets(ctx context.Context) (*secrets, error) {
	if loaded := s.secrets.Load(); loaded != nil {
		return loaded, nil
	}
	if err := s.loading.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.loading.Release(1)
	if loaded := s.secrets.Load(); loaded != nil {
		return loaded, nil
	}
	loaded := &secrets{sudo: map[string]bool{}}
	var all []mask.Secret
	for _, host := range s.config.Hosts {
		signIn, err := host.Link.Secrets(ctx, host.ID)
		if err != nil {
			return nil, err
		}
		if err := s.warnOfShort(host.ID, signIn); err != nil {
			return nil, err
		}
		loaded.sudo[host.ID] = slices.ContainsFunc(signIn, func(secret mask.Secret) bool {
			return secret.Reveal() != "" && secret.Name == host.ID+".sudo_password"
		})
		all = append(all, signIn...)
	}
	if err := s.checkNoSignIn(all); err != nil {
		return nil, err
	}
	for _, standIn := range s.config.StandIns {
		all = append(all, standIn.Secret)
	}
	loaded.masker = mask.New(all...)
	s.secrets.Store(loaded)
	return loaded, nil
}

// checkNoSignIn refuses a stand-in that holds a sign-in, in any form that is masked.
func (s *Set) checkNoSignIn(signIns []mask.Secret) error {
	if len(s.config.StandIns) == 0 {
		return nil
	}
	masker := mask.New(signIns...)
	for _, standIn := range s.config.StandIns {
		if masker.Find([]byte(standIn.Secret.Reveal())) != nil {
			return ErrSecretLeak.Errorf("the stand-in secret %s holds a sign-in, which never has a stand-in", standIn.Secret.Name).
				Next("Remove it, or give it a value of its own")
		}
	}
	return nil
}

func (s *Set) warnOfShort(host string, signIn []mask.Secret) error {
	for _, secret := range signIn {
		if secret.Reveal() == "" || secret.Maskable() {
			continue
		}
		warning := fmt.Sprintf("The secret %s is too short to mask: if a server prints it, the agent sees it. Use one of 6 characters or more.", secret.Name)
		if err := s.config.Receipt.Note(host, warning); err != nil {
			return err
		}
		if s.config.Warn != nil {
			s.config.Warn(warning)
		}
	}
	return nil
}
