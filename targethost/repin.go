package targethost

import "github.com/hostlink-sdk/hostlink/knownhosts"

// Repin makes key the only host key that the link accepts, and drops its
// connections, so that what runs on them fails with [ErrLinkLost]. It is for a
// replaced key that a person has checked; [Probe] with that pin gives the value.
func (l *Link) Repin(key knownhosts.Trust) error {
	if key.Key == nil {
		return ErrBadArguments.Errorf("there is no host key to pin").Next("Take it from the Info of a link or a probe")
	}
	l.dialer.mu.Lock()
	l.dialer.trust = key
	l.dialer.mu.Unlock()
	l.pool.Drop()
	return nil
}
