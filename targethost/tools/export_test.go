package tools

import "time"

// ShortenRevertTimes gives a fresh sign-in only signIn, and has the server run a revert after fire.
func (s *Set) ShortenRevertTimes(signIn, fire time.Duration) {
	s.revertTimes = revertTimes{retry: signIn / 4, signIn: signIn, fire: fire}
}
