//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// manyHosts runs one line on count hosts, which are all the lab's server, each over a connection of its own.
func manyHosts(r route, count int) sides {
	return func(s *scene) []side {
		send, masters := s.sender(s.withHosts(r, count)), make([]openSSH, count)
		together(count, count, func(i int) { masters[i] = s.master(r) })
		return []side{
			timed("", s.echoing(func(line string) string {
				var folded struct {
					Results []struct {
						Hosts  []string
						Stdout string
					}
				}
				answer := send("host_run", args{"command": line, "hosts": []string{"*"}})
				check(json.Unmarshal(answer, &folded))
				expect(len(folded.Results[0].Hosts) == count, "the hosts disagree: %.500s", answer)
				return folded.Results[0].Stdout
			})),
			timed(fmt.Sprintf("%d × %s", count, warmSSH), s.echoing(func(line string) string {
				printed := make([]string, count)
				together(count, count, func(i int) { printed[i] = s.ssh(masters[i], line, "") })
				expect(len(slices.Compact(printed)) == 1, "the hosts disagree")
				return printed[0]
			})),
		}
	}
}

func (s *scene) withHosts(r route, count int) *mcp.ClientSession {
	argv := []string{s.binary("hostlink"), "mcp", "--run-dir", s.fresh(s.local), "--host-key", "*=" + keyFile()}
	for i := range count {
		argv = append(argv, "--intake", fmt.Sprintf("web%d=%s", i, r.flags().Server[0]))
	}
	cmd := command(s.ctx, argv...)
	cmd.Stderr = os.Stderr
	return s.connect(&mcp.CommandTransport{Command: cmd})
}
