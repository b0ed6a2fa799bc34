package intake

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

const maxRecent = 5

func (d Desk) recentFile() string { return filepath.Join(d.Home, "recent.json") }

// recent returns the servers that the person last named, latest first. They are
// a convenience, so no failure to read or write them stops a run.
func (d Desk) recent() []string {
	servers, _ := load[[]string](d.recentFile())
	return servers
}

func (d Desk) noteRecent(server string) {
	servers, err := load[[]string](d.recentFile())
	if errors.Is(err, fault.NewerFormat) || slices.Index(servers, server) == 0 {
		return
	}
	servers = slices.DeleteFunc(servers, func(old string) bool { return old == server })
	servers = slices.Insert(servers, 0, server)
	_ = store(d.recentFile(), servers[:min(len(servers), maxRecent)])
}
