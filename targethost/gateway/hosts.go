package gateway

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/service/names"
	"github.com/hostlink-sdk/hostlink/internal/service/store"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/manifest"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

// maxHosts bounds a space, since each of its runs masks every sign-in in it.
const maxHosts = 256

const hostRecords store.Bucket[hostRecord] = "hosts"

type hostRecord struct {
	api.Host
	SignIn []byte `json:"sign_in"` // sealed
}

func (h hostRecord) key() string { return keyIn(h.Space, h.Name) }

func (g *Gateway) loadHosts() error {
	records, err := list(g.db, hostRecords, "")
	for _, record := range records {
		g.hosts[record.key()] = newHost(record)
	}
	return err
}

// hostsIn returns the hosts whose keys start with prefix, in the keys' order.
// The caller holds g.changing.
func (g *Gateway) hostsIn(prefix string) (records []hostRecord) {
	for _, key := range slices.Sorted(maps.Keys(g.hosts)) {
		if strings.HasPrefix(key, prefix) {
			records = append(records, g.hosts[key].record())
		}
	}
	return records
}

func (g *Gateway) hostRoutes() []route {
	return []route{
		endpoint("GET /v1/hosts", api.Operator, "List saved hosts", g.listHosts, spaceQuery()...),
		endpoint("POST /v1/hosts", api.Operator, "Sign in to a server once, and save it", g.addHost),
		endpoint("GET /v1/hosts/{name}", api.Operator, "Show a saved host", g.showHost, spaceQuery()...),
		endpoint("PATCH /v1/hosts/{name}", api.Operator, "Pin a host's key, or replace its sign-in", g.changeHost,
			spaceQuery()...),
		endpoint("DELETE /v1/hosts/{name}", api.Operator, "Remove a host, from the open runs too", g.removeHost,
			spaceQuery()...),
		endpoint("POST /v1/scans", api.Operator, "Fetch the key that a server shows, without signing in", g.scan),
	}
}

func (g *Gateway) listHosts(r *request, _ nothing) ([]api.Host, error) {
	g.changing.Lock()
	defer g.changing.Unlock()
	hosts := []api.Host{}
	for _, record := range g.hostsIn("") {
		if r.lists(record.Space) {
			hosts = append(hosts, record.Host)
		}
	}
	return hosts, nil
}

func (g *Gateway) findHost(r *request) (*host, error) {
	key, err := r.key()
	if err != nil {
		return nil, err
	}
	g.changing.Lock()
	defer g.changing.Unlock()
	if h := g.hosts[key]; h != nil {
		return h, nil
	}
	return nil, fault.NotFound.Errorf("there is no saved host %s", key).
		Next("Check its workspace and environment with hostlink hosts list")
}

func (g *Gateway) showHost(r *request, _ nothing) (api.Host, error) {
	h, err := g.findHost(r)
	if err != nil {
		return api.Host{}, err
	}
	return h.record().Host, nil
}

func (g *Gateway) scan(r *request, scan api.Scan) (api.HostKey, error) {
	config, err := g.reach(scan.Address)
	if err != nil {
		return api.HostKey{}, err
	}
	config.Address.User = cmp.Or(config.Address.User, "nobody") // it is never sent
	config.HostKeys.Ask = func(context.Context, knownhosts.Offer) (bool, error) { return true, nil }
	info, err := targethost.Probe(r.Context(), config)
	return hostKey(info.HostKey), err
}

func hostKey(trust knownhosts.Trust) api.HostKey {
	return api.HostKey{Type: trust.Type, Fingerprint: trust.Fingerprint}
}

func (g *Gateway) addHost(r *request, given api.NewHost) (api.Host, error) {
	record, err := g.newRecord(given)
	if err != nil {
		return api.Host{}, err
	}
	trust, err := g.try(r.Context(), record)
	if err != nil {
		return api.Host{}, err
	}
	record.HostKey, record.Pinned = hostKey(trust), time.Now().UTC()
	g.changing.Lock()
	defer g.changing.Unlock()
	if err := checkRoom(g.hostsIn(keyIn(record.Space, "")), record.Name); err != nil {
		return api.Host{}, err
	}
	if err := g.saveHost(record); err != nil {
		return api.Host{}, err
	}
	g.hosts[record.key()] = newHost(record)
	return record.Host, nil
}

func (g *Gateway) newRecord(given api.NewHost) (hostRecord, error) {
	address, err := targethost.ParseAddress(given.Address)
	switch err = cmp.Or(settle(&given.Space), names.Check("host", given.Name), given.Shell.Check(), err); {
	case err != nil:
		return hostRecord{}, err
	case address.User == "":
		return hostRecord{}, fault.BadAddress.Errorf("the address names no account").Next("Write it as user@host")
	case given.Fingerprint == "":
		return hostRecord{}, fault.HostKeyUnknown.Errorf("no host key was given for %s", given.Name).
			Next("Check the server's fingerprint with its owner, and give it")
	case given.SignIn.Key.Reveal() == "" && given.SignIn.Password.Reveal() == "":
		return hostRecord{}, fault.SignInMissing.Errorf("%s has no key and no password", given.Name).
			Next("Give one of them")
	}
	record := hostRecord{Host: api.Host{
		Space: given.Space, Name: given.Name, Address: address.WithDefaults().String(), Workdir: given.Workdir,
		Shell: given.Shell, HostKey: api.HostKey{Fingerprint: given.Fingerprint},
	}}
	err = g.sealSignIn(&record, given.SignIn)
	return record, err
}

// checkRoom refuses a name whose logs could not stand beside the others' in a receipt.
func checkRoom(others []hostRecord, name string) error {
	if len(others) >= maxHosts {
		return fault.TooLarge.Errorf("this environment has %d hosts, which is the limit", maxHosts).
			Next("Use another workspace")
	}
	for _, other := range others {
		if _, err := manifest.FromIDs(other.Name, name); err != nil {
			return api.ErrConflict.Errorf("the name %s collides with the saved host %s", name, other.Name).
				Next("Remove that, or choose another name")
		}
	}
	return nil
}

// saveHost stores a record. The caller holds g.changing.
func (g *Gateway) saveHost(record hostRecord) error {
	secrets, err := list(g.db, secretRecords, keyIn(record.Space, ""))
	if err == nil {
		err = g.checkApart([]hostRecord{record}, secrets)
	}
	if err != nil {
		return err
	}
	return put(g.db, hostRecords, record.key(), record)
}

func (g *Gateway) changeHost(r *request, change api.HostChange) (api.Host, error) {
	h, err := g.findHost(r)
	if err != nil {
		return api.Host{}, err
	}
	record, newSignIn := h.record(), change.SignIn != api.SignIn{}
	before := record.Pinned
	record.HostKey.Fingerprint = cmp.Or(change.Fingerprint, record.HostKey.Fingerprint)
	switch {
	case change.Fingerprint == "" && !newSignIn:
		err = fault.BadArguments.Errorf("there is nothing to change").Next("Give a fingerprint or a sign-in")
	case change.Fingerprint == "" && record.KeyChanged:
		err = errKeyChanged(record.Name)
	case newSignIn:
		err = g.sealSignIn(&record, change.SignIn)
	}
	if err != nil {
		return api.Host{}, err
	}
	trust, err := g.try(r.Context(), record)
	if err != nil {
		return api.Host{}, err
	}
	g.changing.Lock()
	defer g.changing.Unlock()
	if g.hosts[record.key()] != h || !h.record().Pinned.Equal(before) {
		return api.Host{}, api.ErrConflict.Errorf("%s was changed by someone else meanwhile", record.Name).
			Next("Look at it, and try again")
	}
	if change.Fingerprint != "" {
		record.HostKey, record.KeyChanged, record.Pinned = hostKey(trust), false, time.Now().UTC()
	} else {
		record.KeyChanged = h.record().KeyChanged
	}
	if err := g.saveHost(record); err != nil {
		return api.Host{}, err
	}
	if !newSignIn {
		return record.Host, g.pin(h, record, trust)
	}
	g.withdraw(h) // the open runs could not mask the new sign-in
	g.hosts[record.key()] = newHost(record)
	return record.Host, nil
}

func (g *Gateway) removeHost(r *request, _ nothing) (nothing, error) {
	h, err := g.findHost(r)
	if err != nil {
		return nothing{}, err
	}
	g.changing.Lock()
	defer g.changing.Unlock()
	record := h.record()
	err = g.db.Update(func(tx *store.Tx) error {
		return cmp.Or(unbind(tx, record), hostRecords.Delete(tx, record.key()))
	})
	if current := g.hosts[record.key()]; err == nil && current != nil {
		delete(g.hosts, record.key())
		g.withdraw(current)
	}
	return nothing{}, err
}
