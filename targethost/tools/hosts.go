package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/tree"
)

// maxListedEnded is how many jobs that have ended host_list shows.
const maxListedEnded = 10

func hostListTool() Tool {
	return New(Spec[listHostsArgs]{
		Name: "host_list", Effect: Reads, hostless: true,
		Request: func(listHostsArgs) Request { return Request{OwnWait: true} },
		Description: "List this run's servers, jobs, shells and local scratch folder. " +
			"Every tool takes host (an id from here; optional if there is only one) and intent (why, for the log). " +
			"stand_ins are placeholders: in env, stdin or file content, the server gets the secret.",
	}, listHosts)
}

type listHostsArgs struct {
	Facts bool `json:"facts,omitempty" jsonschema:"also each server's system, account, sudo, disk and memory"`
}

type hostList struct {
	Hosts   []listedHost  `json:"hosts"`
	Scratch string        `json:"scratch"`
	Jobs    []listedJob   `json:"jobs"`
	Shells  []listedShell `json:"shells"`
}

type listedHost struct {
	ID       masked   `json:"id"`
	Sudo     bool     `json:"sudo"` // a password for it is held
	StandIns []masked `json:"stand_ins,omitempty"`
	Facts    string   `json:"facts,omitempty"`
}

type listedJob struct {
	ID      masked `json:"output_id"`
	Host    masked `json:"host"`
	Command masked `json:"command"`
	Running bool   `json:"running"` // of a detached job, when it was last seen

	outcome string
}

type listedShell struct {
	Shell masked `json:"shell"`
	Host  masked `json:"host"`
}

var factsTool = sync.OnceValue(func() tool[struct{}, factsResult] {
	return newTool(Spec[struct{}]{Name: "host_list", Effect: Reads}, gatherFacts)
})

func listHosts(ctx context.Context, c *Call, args listHostsArgs) (hostList, error) {
	s := c.set
	list, shells := hostList{Scratch: s.Scratch(), Jobs: s.outputs.list()}, s.Shells()
	var facts map[string]string
	if args.Facts {
		facts = factsByHost(ctx, c)
	}
	for _, id := range s.HostIDs() {
		listed := listedHost{ID: masked(id), Sudo: s.secrets.Load().sudo[id], Facts: facts[id]}
		for _, standIn := range s.config.StandIns {
			if slices.Contains(standIn.Hosts, id) {
				listed.StandIns = append(listed.StandIns, masked(standIn.Text()))
			}
		}
		list.Hosts = append(list.Hosts, listed)
		for _, shell := range shells[id] {
			list.Shells = append(list.Shells, listedShell{masked(shell), masked(id)})
		}
	}
	return list, nil
}

// factsByHost asks the host that the call names, or else all, each through the whole path of a call.
func factsByHost(ctx context.Context, c *Call) map[string]string {
	ids := c.set.HostIDs()
	if c.host != nil {
		ids = []string{c.host.ID}
	}
	asking := *c
	asking.entry.Detail = "facts"
	facts := map[string]string{}
	for _, o := range factsTool().onEach(ctx, &asking, ids, arguments[struct{}]{}) {
		if facts[o.host] = o.value.Facts; o.err != nil {
			facts[o.host] = FailureOf(o.err).Code + ": " + FailureOf(o.err).Message
		}
	}
	return facts
}

// shortTitle returns the start of a masked line, on one line.
func shortTitle(line string) string {
	if len(line) > maxTitle {
		line = line[:tree.CharStart(line, maxTitle)] + "..."
	}
	return strings.Join(strings.Fields(line), " ")
}

func (l hostList) Render(page *Page) {
	var text strings.Builder
	for _, host := range l.Hosts {
		fmt.Fprintf(&text, "host %s", host.ID)
		if host.Sudo && host.Facts == "" {
			text.WriteString(", sudo password held")
		}
		if len(host.StandIns) > 0 {
			fmt.Fprintf(&text, ", stand-ins %s", strings.Trim(fmt.Sprintf("%q", host.StandIns), "[]"))
		}
		for line := range strings.Lines(host.Facts) {
			text.WriteString("\n  " + strings.TrimSuffix(line, "\n"))
		}
		text.WriteByte('\n')
	}
	for _, job := range l.Jobs {
		fmt.Fprintf(&text, "job %s on %s, %s: %s\n", job.ID, job.Host, cmp.Or(job.outcome, "running"), job.Command)
	}
	for _, shell := range l.Shells {
		fmt.Fprintf(&text, "shell %s on %s\n", shell.Shell, shell.Host)
	}
	page.Output(text.String() + "local scratch " + l.Scratch + "\n")
}
