package runner

import (
	"fmt"
	"time"

	"github.com/hostlink-sdk/hostlink/knownhosts"
)

// Repin moves a host's link to a replaced key that a person has checked, as
// [targethost.Link.Repin] does. The receipt's notes give the key and the time.
func (r *Run) Repin(id string, key knownhosts.Trust) error {
	link, ok := r.Link(id)
	if !ok {
		return ErrUnknownHost.Errorf("this run has no host named %s", id).Next("Use the id of one of its answers")
	}
	if err := link.Repin(key); err != nil {
		return err
	}
	r.host(id).repinned.Store(&key.Fingerprint)
	return r.recorder.Note(id, fmt.Sprintf("From %s on, the link was held to the newly pinned %s host key %s.",
		time.Now().UTC().Format(time.RFC3339), key.Type, key.Fingerprint))
}

// pin returns the fingerprint that the host's link is pinned to, if any.
func (h *host) pin() string {
	if repinned := h.repinned.Load(); repinned != nil {
		return *repinned
	}
	return h.answer.Link.HostKeys.Pin
}
