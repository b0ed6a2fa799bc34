package intake

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/manifest"
)

// defaultID is the id of a host that nothing names.
const defaultID = "server"

// everyHost is the id that gives a value to all the hosts that have none.
const everyHost = "*"

// Flags holds the values of a command line's run flags, as they were typed.
// Each value of the first group is ID=VALUE, and ID= may be left out when the
// run has one host. Except in Server, the id * stands for every host that has no
// value of its own. None is a secret, and an empty field leaves that open.
type Flags struct {
	Server       []string // --intake: [user@]host[:port]
	Key          []string // --host-key: the path of a private key
	Password     []string // --host-password: the name of a variable
	Passphrase   []string // --host-passphrase: the name of a variable
	SudoPassword []string // --host-sudo-password: the name of a variable
	Fingerprint  []string // --host-fingerprint: SHA256:...
	Workdir      []string // --host-workdir: a folder on the server
	Shell        []string // --host-shell: posix, raw or sftp
	Settings     []string // --host-settings: a file of [Settings], which the flags above override

	Networks []string // --allow-network: CIDR blocks that narrow the desk's policy
	Schedule string   // --schedule: takes the place of the whole first group
	Options           // a run of a schedule can only make its options stricter

	// Sudo says that the run may use sudo, so that a person is asked for that
	// password even when the rest of the sign-in needs no question.
	Sudo bool
	// Reuse says that the caller leaves each [Answer.Link] as it is, and connects
	// with [Answer.Connect], as package runner does. The connection on which a
	// sign-in was tried then becomes the link, which spares the server one.
	Reuse bool
	// Direct is Reuse for a caller that keeps no receipt. Even whether the user's
	// own keys get in is left for Answer.Connect to find out.
	Direct bool
}

// A request is one host that needs an answer, with all that is known so far.
type request struct {
	id       string
	prompt   string
	optional bool
	settings Settings
	askSudo  bool
	direct   bool
	reuse    bool
	schedule string // the name of the schedule that is being made
	keep     keeping
}

// A hostFlag is a flag that takes ID=VALUE.
type hostFlag struct {
	name   string
	values []string
	apply  func(to *Settings, value string) error
}

func (f Flags) hostFlags() []hostFlag {
	return []hostFlag{
		{"--host-settings", f.Settings,
			func(s *Settings, v string) (err error) { *s, err = loadSettings(v); return err }},
		{"--intake", f.Server, (*Settings).override},
		{"--host-key", f.Key, func(s *Settings, v string) error { s.IdentityFile = v; return nil }},
		{"--host-password", f.Password, func(s *Settings, v string) error { s.PasswordEnv = v; return nil }},
		{"--host-passphrase", f.Passphrase, func(s *Settings, v string) error { s.PassphraseEnv = v; return nil }},
		{"--host-sudo-password", f.SudoPassword,
			func(s *Settings, v string) error { s.SudoPasswordEnv = v; return nil }},
		{"--host-fingerprint", f.Fingerprint, func(s *Settings, v string) error { s.Fingerprint = v; return nil }},
		{"--host-workdir", f.Workdir, func(s *Settings, v string) error { s.Workdir = v; return nil }},
		{"--host-shell", f.Shell, func(s *Settings, v string) error { s.Shell = shellKind(v); return s.Shell.Check() }},
	}
}

// requests sorts the flags' values by host.
func (f Flags) requests(m manifest.Manifest) ([]request, error) {
	var hosts []request
	for _, host := range m.Hosts {
		hosts = append(hosts, request{
			id: host.ID, prompt: host.Prompt, optional: !host.Required,
			askSudo: f.Sudo, direct: f.Direct, reuse: f.Reuse || f.Direct,
		})
	}
	for _, flag := range f.hostFlags() {
		if f.Schedule != "" && len(flag.values) > 0 {
			return nil, fault.BadArguments.Errorf("%s cannot be used with --schedule, which gives the whole answer",
				flag.name).
				Next("Leave one of them out")
		}
		if err := flag.distribute(hosts); err != nil {
			return nil, err
		}
	}
	return hosts, nil
}

// manifest returns the manifest that the flags imply.
func (f Flags) manifest() (manifest.Manifest, error) {
	var ids []string
	for _, value := range slices.Concat(f.Server, f.Settings) {
		if id, _ := splitID(value); id != "" && id != everyHost && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		ids = []string{defaultID}
	}
	return manifest.FromIDs(ids...)
}

// distribute gives each value to its host. Its errors quote no part of a value, which
// may be a password given by mistake.
func (flag hostFlag) distribute(hosts []request) error {
	var ids []string
	for _, host := range hosts {
		ids = append(ids, host.id)
	}
	known := cmp.Or(strings.Join(ids, ", "), "none")
	given := map[string]string{}
	for _, text := range flag.values {
		id, value := splitID(text)
		if id == "" && len(ids) == 1 {
			id = ids[0]
		}
		switch {
		case !slices.Contains(ids, id) && (id != everyHost || flag.name == "--intake"):
			return fault.BadArguments.Errorf("%s names no target host of this run (it has: %s)", flag.name, known).
				Next("Write the value as ID=VALUE, with one of those ids")
		case given[id] != "":
			return fault.BadArguments.Errorf("%s is given twice for %s", flag.name, id).
				Next("Give it once for each host, as ID=VALUE")
		case strings.TrimSpace(value) == "":
			return fault.BadArguments.Errorf("%s has an empty value for %s", flag.name, id).
				Next("Give a value, or leave the flag out")
		}
		given[id] = value
	}
	for i, id := range ids {
		if given[id] != "" {
			hosts[i].optional = false // a value for it shows that it is meant
		}
		if value := cmp.Or(given[id], given[everyHost]); value != "" {
			if err := flag.apply(&hosts[i].settings, value); err != nil {
				return err
			}
		}
	}
	return nil
}

// splitID splits ID=VALUE. An equals sign inside a path, an address or a
// fingerprint starts no value.
func splitID(text string) (id, value string) {
	id, value, found := strings.Cut(text, "=")
	if !found || strings.ContainsAny(id, `/\:@`) {
		return "", text
	}
	return strings.TrimSpace(id), value
}
