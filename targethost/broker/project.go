package broker

import (
	"crypto/ed25519"
	"errors"

	"github.com/hostlink-sdk/hostlink/internal/service/names"
	"github.com/hostlink-sdk/hostlink/internal/service/signed"
	"github.com/hostlink-sdk/hostlink/internal/service/store"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

type project struct {
	Name    string         `json:"name"`
	Enabled bool           `json:"enabled"`
	Policy  observe.Policy `json:"policy"`
	Seed    []byte         `json:"seed"` // of the signing key, sealed
}

const operator = "operator"

// Enable turns observation on for a project. A new one gets a signing key and a
// policy under which every observation is allowed once a person approves it.
// Only the host program's operator should reach this method.
func (b *Broker) Enable(name string) error {
	if err := names.Check("project", name); err != nil {
		return err
	}
	return b.update(name, operator, func(l *ledger) (err error) {
		if l.project.Enabled {
			return nil
		}
		if l.project.Seed == nil {
			if l.project.Seed, err = l.db.Seal(l.key("signing key"), signed.NewSeed()); err != nil {
				return err
			}
			l.project.Policy = firstPolicy()
		}
		l.project.Enabled = true
		return l.saveProject("project.enabled")
	})
}

// Disable turns observation off for a project and ends its unfinished requests.
// All else is kept for the next [Broker.Enable].
func (b *Broker) Disable(name string) error {
	return b.update(name, operator, func(l *ledger) error {
		if l.project.Seed == nil { // a misspelt name must not pass for a project that is now off
			return observe.ErrNotFound.Errorf("observation was never enabled for a project of that name").
				Next("Check the name")
		}
		if !l.project.Enabled {
			return nil
		}
		l.project.Enabled = false
		return errors.Join(l.saveProject("project.disabled"), l.void(observe.ErrOff, every))
	})
}

// Projects lists those that observation was ever enabled for. Only the host
// program's operator should reach this method.
func (b *Broker) Projects() ([]observe.Project, error) {
	listed := []observe.Project{}
	err := b.db.View(func(tx *store.Tx) error {
		stored, err := projects.List(tx, "")
		for _, p := range stored {
			listed = append(listed, observe.Project{Name: p.Name, Enabled: p.Enabled})
		}
		return err
	})
	return listed, b.safe(err)
}

func (l *ledger) saveProject(event string) error {
	return errors.Join(projects.Put(l.tx, l.project.Name, l.project), l.note(event, observe.Event{}))
}

func (l *ledger) signingKey() (ed25519.PrivateKey, error) {
	seed, err := l.db.Unseal(l.key("signing key"), l.project.Seed)
	if err != nil {
		return nil, err
	}
	return signed.Seed(seed).Key()
}
