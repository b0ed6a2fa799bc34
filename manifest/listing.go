package manifest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/visible"
)

// A Question is an entry of intake, as an editor holds it.
type Question struct {
	ID   string
	Type string // "host" asks for a server
}

// TargetHosts returns the targetHosts list that the questions imply.
func TargetHosts(questions []Question) []string {
	var ids []string
	for _, question := range questions {
		if isHostType(question.Type) && !slices.Contains(ids, question.ID) {
			ids = append(ids, question.ID)
		}
	}
	return ids
}

func isHostType(name string) bool { return strings.EqualFold(strings.TrimSpace(name), "host") }

// HasTargetHosts reports whether the agent takes a server. The method
// expression Manifest.HasTargetHosts is the predicate for a search filter.
func (m Manifest) HasTargetHosts() bool { return len(m.Hosts) > 0 }

// Badge returns a label such as "target hosts: server", or "" if there are none.
func (m Manifest) Badge() string {
	if !m.HasTargetHosts() {
		return ""
	}
	return "target hosts: " + strings.Join(m.IDs(), ", ")
}

// A ConsentRow is what a person reads before they allow an agent its hosts.
type ConsentRow struct {
	Title   string `json:"title"`
	Warning string `json:"warning"`
}

// Consent returns the row for a consent screen, and false if the agent takes no
// server.
func (m Manifest) Consent() (ConsentRow, bool) {
	if !m.HasTargetHosts() {
		return ConsentRow{}, false
	}
	warning := "At each run you will be asked for a server and an account on it. " +
		"The agent gets all of that account's power on that server, including sudo if the account has it."
	if len(m.Hosts) > 1 {
		warning = fmt.Sprintf("At each run you will be asked for %d servers and an account on each. "+
			"The agent gets all of each account's power on its server, including sudo if the account has it.",
			len(m.Hosts))
	}
	return ConsentRow{Title: m.Badge(), Warning: warning}, true
}

// Widens reports whether m asks for access that old did not, so that consent
// must be asked again.
func (m Manifest) Widens(old Manifest) bool { return len(m.AddedSince(old)) > 0 }

// AddedSince describes each target host and exec entry that old lacks, as
// "target host db" or "program rsync". Other capabilities are the runner's to
// compare.
func (m Manifest) AddedSince(old Manifest) []string {
	known := map[string]bool{}
	for _, item := range old.access() {
		known[item] = true
	}
	var added []string
	for _, item := range m.access() {
		if !known[item] {
			known[item] = true
			added = append(added, visible.Line(item))
		}
	}
	return added
}

func (m Manifest) access() []string {
	var items []string
	for _, host := range m.Hosts {
		items = append(items, "target host "+host.ID)
	}
	for _, program := range m.Exec {
		items = append(items, "program "+program)
	}
	return items
}
