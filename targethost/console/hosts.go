package console

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/service/names"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

func hostsArea() area {
	const host = " /hosts/{workspace}/{environment}/{name}"
	return area{Title: "Hosts", Path: "hosts", open: isOperator, count: countChangedKeys, routes: map[string]route{
		"GET /hosts":              listHosts,
		"GET /hosts/new":          func(v *visit) error { return v.show("host_new", "Add a host", nil) },
		"POST /hosts/new":         scanNewHost,
		"POST /hosts":             addHost,
		"GET" + host:              showHost,
		"POST" + host + "/pin":    pinHost,
		"POST" + host + "/remove": removeHost,
	}}
}

func isOperator(a Access) bool { return a.Operator != nil }

// A hostView is a saved host, or one that is about to be.
type hostView struct {
	api.Host
	// Shown is the key that the server shows now, and Problem why that is not known.
	Shown   api.HostKey
	Problem string
}

func (h hostView) Path() string {
	return "hosts/" + url.PathEscape(h.Workspace) + "/" + url.PathEscape(string(h.Environment)) + "/" +
		url.PathEscape(h.Name)
}

func listHosts(v *visit) error {
	hosts, err := v.Operator.Hosts(v.r.Context(), api.Space{})
	if err != nil {
		return err
	}
	var changed, sound []hostView
	for _, host := range hosts {
		if host.KeyChanged {
			changed = append(changed, hostView{Host: host})
		} else {
			sound = append(sound, hostView{Host: host})
		}
	}
	return v.show("hosts", "Hosts", append(changed, sound...))
}

func countChangedKeys(v *visit) int {
	hosts, _ := v.Operator.Hosts(v.r.Context(), api.Space{}) // the page itself tells of a failure
	return len(slices.DeleteFunc(hosts, func(h api.Host) bool { return !h.KeyChanged }))
}

func (v *visit) typedHost() api.Host {
	return api.Host{
		Space: api.Space{
			Workspace: cmp.Or(v.form("workspace"), "default"), Environment: api.Environment(v.form("environment")),
		},
		Name: v.form("name"), Address: v.form("address"),
	}
}

// scanNewHost shows the server's key before any credential is asked for.
func scanNewHost(v *visit) (err error) {
	host := hostView{Host: v.typedHost()}
	if err := cmp.Or(names.Check("host", host.Name), names.Check("workspace", host.Workspace)); err != nil {
		return err
	}
	if !strings.Contains(host.Address, "@") {
		return fault.BadAddress.Errorf("the address names no account").Next("Write it as user@host")
	}
	if host.Shown, err = v.Operator.Scan(v.r.Context(), host.Address); err != nil {
		return err
	}
	return v.show("host_new", "Add a host", host)
}

func addHost(v *visit) error {
	secret := func(name string) mask.Secret { // blanks count, and a browser ends each line with CRLF
		return mask.NewSecret(name, strings.ReplaceAll(v.r.PostFormValue(name), "\r\n", "\n"))
	}
	typed := v.typedHost()
	_, err := v.Operator.AddHost(v.r.Context(), api.NewHost{
		Space: typed.Space, Name: typed.Name, Address: typed.Address, Fingerprint: v.form("fingerprint"),
		SignIn: api.SignIn{
			Key: secret("key"), Passphrase: secret("passphrase"), Password: secret("password"),
			SudoPassword: secret("sudo_password"),
		},
	})
	if err != nil {
		return err
	}
	return v.done("hosts", "The host is saved. Runs that start from now on have it.")
}

// namedHost returns the space and the name in the path.
func (v *visit) namedHost() (api.Space, string) {
	environment := api.Environment(v.r.PathValue("environment"))
	return api.Space{Workspace: v.r.PathValue("workspace"), Environment: environment}, v.r.PathValue("name")
}

func showHost(v *visit) error {
	space, name := v.namedHost()
	saved, err := v.Operator.Host(v.r.Context(), space, name)
	if err != nil {
		return err
	}
	host := hostView{Host: saved}
	if saved.KeyChanged {
		if host.Shown, err = v.Operator.Scan(v.r.Context(), saved.Address); err != nil {
			host.Problem = explain(err)
		}
	}
	return v.show("host", saved.Name, host)
}

// pinHost pins the key that the person saw, whatever the server shows by now.
func pinHost(v *visit) error {
	space, name := v.namedHost()
	host, err := v.Operator.ChangeHost(v.r.Context(), space, name, api.HostChange{Fingerprint: v.form("fingerprint")})
	if err != nil {
		return err
	}
	return v.done(hostView{Host: host}.Path(), "The key is pinned. Calls go through again.")
}

func removeHost(v *visit) error {
	space, name := v.namedHost()
	if err := v.Operator.RemoveHost(v.r.Context(), space, name); err != nil {
		return err
	}
	return v.done("hosts", "The host is removed.")
}
