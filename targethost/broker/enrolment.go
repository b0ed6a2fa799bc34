package broker

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/service/names"
	"github.com/hostlink-sdk/hostlink/internal/service/signed"
	"github.com/hostlink-sdk/hostlink/internal/service/store"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

const (
	tokenLifetime = time.Hour
	// A connector asks for work at least every [relay.LongPoll], unless it is busy with a grant.
	offlineAfter = 90 * time.Second
)

type connector struct {
	Name    string    `json:"name"`
	State   string    `json:"state"`
	Key     string    `json:"key"`   // its identity's fingerprint
	Token   string    `json:"token"` // the hash of the enrolment token that is out
	Expires time.Time `json:"expires"`
}

// Connectors returns the project's connectors.
func (b *Broker) Connectors(caller Caller) ([]observe.Connector, error) {
	return as(b, caller, observe.ScopeManage, b.view, func(l *ledger) ([]observe.Connector, error) {
		stored, err := connectors.List(l.tx, l.key(""))
		shown := make([]observe.Connector, len(stored))
		for i, c := range stored {
			shown[i] = observe.Connector{Name: c.Name, State: c.State, Online: b.online(l.key(c.Name))}
		}
		return shown, err
	})
}

// InviteConnector returns a token for one enrolment within the hour, and
// keeps only its hash. A connector that has an identity can use the token to
// rotate it, but nobody can use it to take that connector's place.
func (b *Broker) InviteConnector(caller Caller, name string) (mask.Secret, error) {
	return as(b, caller, observe.ScopeManage, b.update, func(l *ledger) (mask.Secret, error) {
		token := mask.NewSecret("enrolment_token", "hlc_"+rand.Text())
		if err := names.Check("connector", name); err != nil {
			return token, err
		}
		c, _, err := connectors.Get(l.tx, l.key(name))
		if err != nil {
			return token, err
		}
		if c.State != enabled {
			c.State = pending
		}
		c.Name, c.Token, c.Expires = name, digest(token.Reveal()), l.now.Add(tokenLifetime)
		return token, l.saveConnector("connector.invited", c)
	})
}

// RevokeConnector refuses a connector's identity from now on, and revokes all of
// its targets as [Broker.RevokeTarget] does.
func (b *Broker) RevokeConnector(caller Caller, name string) error {
	return b.change(caller, observe.ScopeManage, func(l *ledger) error {
		if _, err := find(l, connectors, "connector", name); err != nil {
			return err
		}
		b.see(l.key(name), time.Time{})
		all, err := targets.List(l.tx, l.key(""))
		err = errors.Join(err, l.saveConnector("connector.revoked", connector{Name: name, State: revoked}))
		for _, t := range all {
			if t.Connector == name {
				err = errors.Join(err, l.revoke(t))
			}
		}
		return err
	})
}

// enrol gives the connector that was invited with token the identity newKey.
func (b *Broker) enrol(token, newKey, signer string) error {
	caller, name, err := b.identify(digest(token))
	if err != nil {
		return err
	}
	return b.change(caller, observe.ScopeRead, func(l *ledger) error {
		c, err := find(l, connectors, "connector", name)
		if err != nil {
			return err
		}
		_, taken, err := credentials.Get(l.tx, newKey)
		switch {
		case err != nil:
			return err
		case c.Token != digest(token) || l.now.After(c.Expires) || taken || !signed.IsFingerprint(newKey):
			return errStranger()
		case c.State == enabled && c.Key != signer:
			return observe.ErrConnectorRefused.Errorf("the connector has another identity").
				Next("Rotate it where it runs; if it is lost, revoke the connector first")
		}
		return errors.Join(
			l.saveConnector("connector.enrolled", connector{Name: name, State: enabled, Key: newKey}),
			l.void(grantRevoked, func(r record) bool { return r.Connector == name }),
		)
	})
}

// identify returns the connector that has a credential, and the caller it acts as.
func (b *Broker) identify(credential string) (caller Caller, name string, err error) {
	var key string
	err = b.db.View(func(tx *store.Tx) (err error) {
		var found bool
		if key, found, err = credentials.Get(tx, credential); err == nil && !found {
			return errStranger()
		}
		return err
	})
	project, name, _ := strings.Cut(key, "/")
	return Caller{Project: project, Name: "connector:" + name, Scopes: []observe.Scope{observe.ScopeRead}}, name,
		b.safe(err)
}

func errStranger() error {
	return observe.ErrConnectorRefused.Errorf("the identity or token is unknown, used, expired or revoked").
		Next("Enrol with a new token")
}

// saveConnector also keeps the credentials in step.
func (l *ledger) saveConnector(event string, c connector) error {
	old, _, err := connectors.Get(l.tx, l.key(c.Name))
	err = errors.Join(err, credentials.Delete(l.tx, old.Key), credentials.Delete(l.tx, old.Token))
	for _, credential := range []string{c.Key, c.Token} {
		if credential != "" {
			err = errors.Join(err, credentials.Put(l.tx, credential, l.key(c.Name)))
		}
	}
	return errors.Join(err, connectors.Put(l.tx, l.key(c.Name), c), l.note(event, observe.Event{Connector: c.Name}))
}

func (b *Broker) see(connectorKey string, when time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.seen[connectorKey] = when
}

func (b *Broker) online(connectorKey string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return time.Since(b.seen[connectorKey]) < offlineAfter
}

// digest returns a hash of the parts that no other split of their text shares.
func digest(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}
