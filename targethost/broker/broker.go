package broker

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/service/store"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

// Config is what a broker needs from its host program.
type Config struct {
	// Dir is the folder of the broker's store and its key. It is required.
	Dir string
	// Notifier delivers one-use codes. With none, all that needs a person is refused.
	Notifier Notifier
	// Secrets returns what to mask in a project's evidence, besides sign-ins, names
	// and addresses. If it fails, the evidence is withheld. Nil adds nothing.
	Secrets func(ctx context.Context, project string) ([]mask.Secret, error)
	// Log gets the causes that callers are not told. Nil discards them.
	Log *slog.Logger
}

// A Caller is someone whom the host program has authenticated. The zero value
// may do nothing.
type Caller struct {
	Project string          `json:"project"`
	Name    string          `json:"name"`   // one name is one requester, whatever its tokens
	Person  bool            `json:"person"` // false for an agent or a script
	Scopes  []observe.Scope `json:"scopes"`
}

func (c Caller) can(scope observe.Scope) bool {
	return c.Name != "" && slices.ContainsFunc(c.Scopes, func(held observe.Scope) bool {
		return held == scope || scope == observe.ScopeRead &&
			(held == observe.ScopeRequest || held == observe.ScopeManage)
	})
}

// A Broker keeps any number of projects apart. It is safe for concurrent use and
// runs no goroutine: a request whose time is up ends when its project is next used.
type Broker struct {
	config Config
	db     *store.DB
	codes  codes

	mu      sync.Mutex
	changed chan struct{}        // closed and replaced after each change
	seen    map[string]time.Time // when each connector last asked for work
}

// Open opens the broker in config.Dir. At first, every project is off.
func Open(ctx context.Context, config Config) (*Broker, error) {
	if config.Dir == "" {
		return nil, observe.ErrBadArguments.Errorf("the broker has no folder").Next("Set Config.Dir")
	}
	db, err := store.Open(ctx, filepath.Join(config.Dir, "observation.db"))
	if err != nil {
		return nil, err
	}
	if err := db.Require("broker", storeVersion); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	return &Broker{config: config, db: db, changed: make(chan struct{}), seen: map[string]time.Time{}}, nil
}

// Close closes the store. Calls that wait then fail.
func (b *Broker) Close() error {
	defer b.announce()
	return b.db.Close()
}

func (b *Broker) announce() {
	b.mu.Lock()
	defer b.mu.Unlock()
	close(b.changed)
	b.changed = make(chan struct{})
}

// await calls done now and after each change, until it says so, it fails, or the
// limit passes, when it is called once more.
func (b *Broker) await(ctx context.Context, limit time.Duration, done func() (bool, error)) error {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for last := limit <= 0; ; {
		b.mu.Lock()
		changed := b.changed
		b.mu.Unlock()
		if ok, err := done(); ok || err != nil || last {
			return err
		}
		select {
		case <-changed:
		case <-timer.C:
			last = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
