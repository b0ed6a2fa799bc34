package manifest

import (
	"errors"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/localfile"
)

// The failures of this package, for [errors.Is].
const (
	ErrBadManifest = fault.BadManifest // unreadable, or it has findings of level Error
	ErrHostedRun   = fault.HostedRun   // a target host on a hosted runner
)

const (
	maxSize = 256 << 10
	// A file asks a person about each of its hosts, so it may declare fewer than a person may name.
	maxDeclared, maxNamed = 4, 256
)

// A Manifest is what an agent declares. Its zero value declares nothing.
type Manifest struct {
	// Hosts are the target hosts, in the order of targetHosts.
	Hosts []Host `json:"hosts"`
	// Exec are the programs that the agent runs on the runner's computer.
	Exec []string `json:"exec,omitempty"`
	// Warnings are the findings that do not stop a run.
	Warnings []Finding `json:"warnings,omitempty"`
}

// A Host is a server that a person names when the run starts.
type Host struct {
	ID       string `json:"id"`
	Prompt   string `json:"prompt,omitempty"` // one line, safe to print; empty leaves the wording to the runner
	Required bool   `json:"required"`         // false lets the question go unanswered
}

// Load reads the manifest at path, as [Parse] does.
func Load(path string) (Manifest, error) {
	text, err := read(path)
	if err != nil {
		return Manifest{}, err
	}
	return parse(path, text)
}

// Parse reads a manifest of up to 256 KiB. Its error names every finding of level [Error], each
// with its line.
func Parse(data []byte) (Manifest, error) { return parse("the manifest", data) }

// Check returns all the findings in a manifest, in the order of their lines.
func Check(data []byte) []Finding {
	_, findings := analyze(data)
	return findings
}

// CheckFile is [Check] for the file at path. It fails only if the file cannot
// be read.
func CheckFile(path string) ([]Finding, error) {
	text, err := read(path)
	if err != nil {
		return nil, err
	}
	return Check(text), nil
}

// FromIDs returns the manifest of a run without a file: one required host for
// each id. The ids obey the same rules as those in a file, but there may be 256.
func FromIDs(ids ...string) (Manifest, error) {
	var declared []located
	var m Manifest
	for _, id := range ids {
		declared = append(declared, located{text: id})
		m.Hosts = append(m.Hosts, Host{ID: id, Required: true})
	}
	var found findings
	checkTargets(declared, maxNamed, &found)
	if err := found.err("the list of hosts"); err != nil {
		return Manifest{}, err
	}
	return m, nil
}

// Host returns the target host with an id.
func (m Manifest) Host(id string) (Host, bool) {
	i := slices.IndexFunc(m.Hosts, func(h Host) bool { return h.ID == id })
	if i < 0 {
		return Host{}, false
	}
	return m.Hosts[i], true
}

// IDs returns the ids of the target hosts.
func (m Manifest) IDs() []string {
	var ids []string
	for _, host := range m.Hosts {
		ids = append(ids, host.ID)
	}
	return ids
}

// CheckHosted refuses a manifest with a target host, even an optional one, if
// the runner is hosted: it would hold a person's sign-in on a computer that is
// not theirs. Call it before anything of a run or schedule is resolved or read.
func (m Manifest) CheckHosted(hosted bool) error {
	if !hosted || !m.HasTargetHosts() {
		return nil
	}
	return ErrHostedRun.Errorf("this agent takes a target host (%s), and a hosted runner reaches none",
		strings.Join(m.IDs(), ", ")).
		Next("Run it from a computer that can reach the server")
}

func read(path string) ([]byte, error) {
	text, err := localfile.ReadText(path, maxSize)
	if errors.Is(err, fault.TooLarge) {
		return nil, ErrBadManifest.Errorf("%s is larger than %d KiB", path, maxSize>>10).
			Next("Check that it is the agent's manifest")
	}
	if err != nil {
		return nil, ErrBadManifest.Errorf("cannot read the manifest: %w", err).
			Next("Give the path of the agent's agent.yaml")
	}
	return text, nil
}

func parse(name string, data []byte) (Manifest, error) {
	m, found := analyze(data)
	if err := found.err(name); err != nil {
		return Manifest{}, err
	}
	m.Warnings = found
	return m, nil
}
