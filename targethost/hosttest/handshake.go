package hosttest

import (
	"bytes"
	"context"
	"crypto/subtle"
	"errors"
	"time"

	"golang.org/x/crypto/ssh"
)

// sshConfig returns the rules for one connection's handshake.
func (s *Server) sshConfig(ctx context.Context) *ssh.ServerConfig {
	config := &ssh.ServerConfig{
		ServerVersion:  "SSH-2.0-" + s.opts.Version,
		BannerCallback: func(ssh.ConnMetadata) string { return s.opts.Banner },
	}
	s.mu.Lock()
	for _, key := range s.hostKeys {
		config.AddHostKey(key)
	}
	s.mu.Unlock()

	if s.opts.LetsInAfter > 0 {
		config.NoClientAuth = true
		config.NoClientAuthCallback = func(ssh.ConnMetadata) (*ssh.Permissions, error) {
			select {
			case <-time.After(s.opts.LetsInAfter):
			case <-ctx.Done():
			}
			return nil, ctx.Err()
		}
		return config
	}
	if len(s.opts.Prompts) > 0 {
		config.KeyboardInteractiveCallback = func(meta ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
			return nil, s.judge(ctx, meta, func() bool { return s.answersAllPrompts(ask) })
		}
		return config
	}
	config.PublicKeyCallback = func(meta ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		return nil, s.judge(ctx, meta, func() bool { return bytes.Equal(key.Marshal(), s.secrets.publicKey.Marshal()) })
	}
	config.PasswordCallback = func(meta ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
		return nil, s.judge(ctx, meta, func() bool { return s.isPassword(password) })
	}
	return config
}

// judge gives the verdict on one attempt to sign in.
func (s *Server) judge(ctx context.Context, meta ssh.ConnMetadata, proven func() bool) error {
	s.count(&s.counts.SignIns)
	if s.opts.StallAt == SignIn {
		<-ctx.Done()
		return ctx.Err()
	}
	if !proven() || meta.User() != account {
		return errors.New("not the sign-in that this server generated")
	}
	if s.opts.Code != "" {
		return &ssh.PartialSuccessError{Next: ssh.ServerAuthCallbacks{KeyboardInteractiveCallback: s.askForCode}}
	}
	return nil
}

func (s *Server) askForCode(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
	answers, err := ask("", "", []string{"Verification code: "}, []bool{false})
	if err == nil && answers[0] != s.opts.Code {
		err = errors.New("not the code")
	}
	return nil, err
}

func (s *Server) answersAllPrompts(ask ssh.KeyboardInteractiveChallenge) bool {
	for _, prompt := range s.opts.Prompts {
		answers, err := ask("", "", []string{prompt}, []bool{false})
		if err != nil || !s.isPassword([]byte(answers[0])) {
			return false
		}
	}
	return true
}

func (s *Server) isPassword(given []byte) bool {
	if subtle.ConstantTimeCompare(given, []byte(s.password().Reveal())) != 1 {
		s.count(&s.counts.WrongPasswords)
		return false
	}
	s.count(&s.counts.Passwords)
	return true
}
