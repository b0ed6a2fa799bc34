package intake

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/hostlink-sdk/hostlink/intake/internal/envelope"
	"github.com/hostlink-sdk/hostlink/internal/fault"
)

const maxRecent = 5

func (d Desk) recentFile() string { return filepath.Join(d.Home, "recent.json") }

// recent returns the servers that the person last named, latest first. They are
// a convenience, so no failure to read or write them stops a run.
func (d Desk) recent() []string {
	servers, _ := envelope.Load[[]string](d.recentFile()) // noteRecent tells of a newer file
	return servers
}

func (d Desk) noteRecent(server string) {
	servers, err := envelope.Load[[]string](d.recentFile())
	if errors.Is(err, fault.NewerFormat) {
		d.Prompter.Tell("The run goes on, and leaves the list of recent servers as it is: " + err.Error())
		return
	}
	if slices.Index(servers, server) == 0 {
		return
	}
	servers = slices.DeleteFunc(servers, func(old string) bool { return old == server })
	servers = slices.Insert(servers, 0, server)
	_ = envelope.Save(d.recentFile(), envelope.V1, servers[:min(len(servers), maxRecent)])
}
