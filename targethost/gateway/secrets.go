package gateway

import (
	"cmp"
	"slices"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/service/names"
	"github.com/hostlink-sdk/hostlink/internal/service/store"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// The limits on secrets, since each run masks all of its space's.
const (
	maxSecrets     = 256
	maxSecretBytes = 64 << 10
)

const secretRecords store.Bucket[secretRecord] = "secrets"

type secretRecord struct {
	api.Secret
	Value []byte `json:"value"` // sealed
}

func (s secretRecord) key() string { return keyIn(s.Space, s.Name) }

func (s secretRecord) sealScope() string { return "secret " + s.key() }

func (g *Gateway) standIn(record secretRecord) (tools.StandIn, error) {
	value, err := g.db.Unseal(record.sealScope(), record.Value)
	return tools.StandIn{Secret: mask.NewSecret(record.Name, string(value)), Hosts: record.Hosts}, err
}

func (g *Gateway) secretRoutes() []route {
	return []route{
		endpoint("GET /v1/secrets", api.Operator, "List stand-in secrets, without their values", g.listSecrets,
			spaceQuery()...),
		endpoint("POST /v1/secrets", api.Operator, "Bind a secret to hosts, for the runs that start from now on",
			g.addSecret),
		endpoint("DELETE /v1/secrets/{name}", api.Operator, "Remove a secret that no open run has", g.removeSecret,
			spaceQuery()...),
	}
}

func (g *Gateway) listSecrets(r *request, _ nothing) ([]api.Secret, error) {
	records, err := list(g.db, secretRecords, "")
	secrets := []api.Secret{}
	for _, record := range records {
		if r.lists(record.Space) {
			secrets = append(secrets, record.Secret)
		}
	}
	return secrets, err
}

func (g *Gateway) addSecret(_ *request, given api.NewSecret) (api.Secret, error) {
	standIn := tools.StandIn{Secret: mask.NewSecret(given.Name, given.Value.Reveal())}
	switch err := cmp.Or(settle(&given.Space), names.Check("secret", given.Name), checkText(given.Value.Reveal())); {
	case err != nil:
		return api.Secret{}, err
	case !standIn.Secret.Maskable():
		return api.Secret{}, fault.BadArguments.Errorf("the secret is too short to mask").
			Next("Use a value of 6 characters or more")
	case len(given.Value.Reveal()) > maxSecretBytes:
		return api.Secret{}, fault.TooLarge.Errorf("the secret is longer than %d bytes", maxSecretBytes).
			Next("Use a shorter one")
	case len(given.Hosts) == 0:
		return api.Secret{}, fault.BadArguments.Errorf("the secret is bound to no host").
			Next("Name the hosts that may receive it")
	}
	record := secretRecord{
		Secret: api.Secret{Space: given.Space, Name: given.Name, StandIn: standIn.Text(),
			Hosts: names.Set(given.Hosts)},
	}
	var err error
	if record.Value, err = g.db.Seal(record.sealScope(), []byte(given.Value.Reveal())); err != nil {
		return api.Secret{}, err
	}
	g.changing.Lock()
	defer g.changing.Unlock()
	hosts := g.hostsIn(keyIn(given.Space, ""))
	others, err := list(g.db, secretRecords, keyIn(given.Space, ""))
	switch err = cmp.Or(err, checkKnown(namesOf(hosts), given.Hosts), g.checkApart(hosts, []secretRecord{record})); {
	case err != nil:
		return api.Secret{}, err
	case len(others) >= maxSecrets:
		return api.Secret{}, fault.TooLarge.Errorf("this environment has %d secrets, which is the limit", maxSecrets).
			Next("Remove one")
	case slices.ContainsFunc(others, func(other secretRecord) bool { return other.Name == given.Name }):
		return api.Secret{}, api.ErrConflict.Errorf("there is already a secret named %s", given.Name).
			Next("Remove it, or choose another name")
	}
	return record.Secret, put(g.db, secretRecords, record.key(), record)
}

// removeSecret refuses while a run could still use the secret, so that success
// means that no agent can.
func (g *Gateway) removeSecret(r *request, _ nothing) (nothing, error) {
	key, err := r.key()
	if err != nil {
		return nothing{}, err
	}
	g.changing.Lock()
	defer g.changing.Unlock()
	return nothing{}, g.db.Update(func(tx *store.Tx) error {
		record, found, err := secretRecords.Get(tx, key)
		if err != nil || !found {
			return cmp.Or[error](err, fault.NotFound.Errorf("there is no secret %s", key).
				Next("Check its workspace and environment with hostlink secrets list"))
		}
		for id, run := range g.runs {
			if saved := run.record(); run.runner != nil && saved.State == receipt.Open &&
				saved.Settings.Space == record.Space &&
				slices.Contains(saved.Secrets, record.Name) {
				return api.ErrConflict.Errorf("the run %s has the secret %s", id, record.Name).
					Next("End it first with hostlink runs rm %s", id)
			}
		}
		return secretRecords.Delete(tx, key)
	})
}

// unbind keeps a later host of the same name from inheriting this one's secrets.
func unbind(tx *store.Tx, host hostRecord) error {
	records, err := secretRecords.List(tx, keyIn(host.Space, ""))
	for _, record := range records {
		record.Hosts = names.Without(record.Hosts, host.Name)
		err = cmp.Or(err, secretRecords.Put(tx, record.key(), record))
	}
	return err
}
