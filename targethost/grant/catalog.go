package grant

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/hostlink-sdk/hostlink/internal/strictjson"
)

// CatalogVersion changes whenever an operation comes to mean something else.
const CatalogVersion = 1

// Verify is the operation that runs nothing: the gate only shows that it is
// there and trusts the signer. It is not in the catalog.
const Verify = "gate.verify"

// An Operation is one thing that can be asked of a server.
type Operation struct {
	Name        string             `json:"name"`
	Description string             `json:"description"`
	Schema      *jsonschema.Schema `json:"schema"`                // of its parameters
	Remediation bool               `json:"remediation,omitempty"` // it would change the server, so it is always refused

	program func(Parameters) program
}

// Parameters are those of all operations; each operation's schema says which it
// takes. A zero field is one that was not given.
type Parameters struct {
	Service  string `json:"service,omitempty"`
	Sort     string `json:"sort,omitempty"`
	Limit    int    `json:"limit,omitempty"`
	Protocol string `json:"protocol,omitempty"`
}

// ParseParameters reads a JSON object, and refuses a field that no operation takes.
func ParseParameters(data []byte) (p Parameters, err error) {
	if strictjson.Unmarshal(data, &p) != nil {
		return Parameters{}, ErrBadArguments.Errorf("the parameters are not a JSON object that any operation takes").
			Next("Compare them with the operation's schema")
	}
	return p, nil
}

// A program is what the gate starts for an operation.
type program struct {
	name  string
	args  []string
	lines int // how many lines of output were asked for; zero is all
}

type properties = map[string]*jsonschema.Schema

// Catalog returns every known operation.
func Catalog() []Operation {
	return []Operation{
		{Name: "host.disk_usage", Description: "Size, use and free space of each local file system, in KiB.",
			Schema: object(nil), program: fixed("df", "-P", "-k", "-l")},
		{Name: "host.memory", Description: "Memory and swap in use and free, in MiB.",
			Schema: object(nil), program: fixed("free", "-m")},
		{Name: "host.load", Description: "Load averages over 1, 5 and 15 minutes, then runnable and all tasks.",
			Schema: object(nil), program: fixed("cat", "/proc/loadavg")},
		{Name: "host.uptime", Description: "Time since the host started.",
			Schema: object(nil), program: fixed("uptime", "-p")},
		{Name: "host.processes", Description: "The busiest processes, by name only: no arguments and no owners.",
			Schema: object(properties{
				"sort": {Type: "string", Description: "cpu (the default) or memory", Enum: []any{"cpu", "memory"}},
				"limit": {Type: "integer", Description: "1 to 200; 20 by default", Minimum: new(1.0),
					Maximum: new(200.0)},
			}), program: processes},
		{Name: "host.listening_ports", Description: "Sockets that accept connections.",
			Schema: object(properties{
				"protocol": {Type: "string", Description: "tcp or udp; both by default", Enum: []any{"tcp", "udp"}},
			}), program: listeningPorts},
		{Name: "service.status", Description: "The state of one systemd unit, without its log or command line.",
			Schema: oneService(), program: serviceStatus},
		{Name: "service.restart", Description: "Remediation, which is always refused.",
			Schema: oneService(), Remediation: true},
	}
}

func object(fields properties, required ...string) *jsonschema.Schema {
	nothing := &jsonschema.Schema{Not: &jsonschema.Schema{}}
	return &jsonschema.Schema{Type: "object", Properties: fields, Required: required, AdditionalProperties: nothing}
}

func oneService() *jsonschema.Schema {
	return object(properties{"service": {
		Type: "string", Description: "a unit's name, such as nginx; required",
		Pattern: `^[A-Za-z0-9][A-Za-z0-9_.@:-]{0,127}$`,
	}}, "service")
}

func fixed(name string, args ...string) func(Parameters) program {
	return func(Parameters) program { return program{name: name, args: args} }
}

func processes(p Parameters) program {
	order := "--sort=-pcpu"
	if p.Sort == "memory" {
		order = "--sort=-rss"
	}
	const heading = 1
	return program{
		name: "ps", args: []string{"-e", "-o", "pid,ppid,pcpu,pmem,rss,etime,stat,comm", order},
		lines: heading + cmp.Or(p.Limit, 20),
	}
}

func listeningPorts(p Parameters) program {
	return program{name: "ss", args: []string{"--listening", "--numeric", "--query=" + cmp.Or(p.Protocol, "tcp,udp")}}
}

func serviceStatus(p Parameters) program {
	const shown = "--property=Id,LoadState,ActiveState,SubState,UnitFileState,Result,MainPID,NRestarts,ActiveEnterTimestamp"
	return program{name: "systemctl", args: []string{"show", "--no-pager", shown, "--", p.Service}}
}

// Lookup returns the operation of that name, unless it is unknown or a remediation.
func Lookup(name string) (Operation, error) {
	catalog := Catalog()
	i := slices.IndexFunc(catalog, func(o Operation) bool { return o.Name == name })
	if i < 0 {
		return Operation{}, ErrBadArguments.Errorf("the catalog has no operation %.64q", name).
			Next("List the operations and choose one")
	}
	if catalog[i].Remediation {
		return Operation{}, ErrRemediation.Errorf("%s would change the server", name).
			Next("Give your evidence to a person who can act on it")
	}
	return catalog[i], nil
}

// Check refuses parameters that do not fit the operation's schema.
func (o Operation) Check(p Parameters) error {
	schema, err := o.Schema.Resolve(nil)
	if err != nil {
		return err
	}
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	var given map[string]any
	if json.Unmarshal(data, &given) == nil && schema.Validate(given) == nil {
		return nil
	}
	var takes []string
	for _, name := range slices.Sorted(maps.Keys(o.Schema.Properties)) {
		takes = append(takes, name+" ("+o.Schema.Properties[name].Description+")")
	}
	return ErrBadArguments.Errorf("the parameters do not fit %s", o.Name).
		Next("It takes %s", cmp.Or(strings.Join(takes, " and "), "none"))
}
