//go:build linux

package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

// gatewayAgents starts hostlinkd with one saved host and count runs, each with a
// token, an MCP session on loopback and a warm link of its own.
func (s *scene) gatewayAgents(count int) []agent {
	dir, address := s.fresh(s.local), freeAddress(onClient)
	daemon := command(s.ctx, s.binary("hostlinkd"), "--dir", dir, "--listen", address)
	daemon.Stderr = io.Discard // its log
	s.background(daemon)

	var operator *api.Client
	s.await(func() {
		token := mask.NewSecret("", strings.TrimSpace(read(filepath.Join(dir, api.TokenFile))))
		operator = must(api.NewClient(api.Endpoint{Address: "http://" + address, Token: token}))
		check(operator.Do(s.ctx, http.MethodGet, "/v1/runs", nil, nil))
	})
	s.cleanup(operator.Close)
	check(operator.Do(s.ctx, http.MethodPost, "/v1/hosts", api.NewHost{
		Name: "server", Address: route{}.flags().Server[0], Fingerprint: os.Getenv("LAB_FINGERPRINT"),
		SignIn: api.SignIn{Key: mask.NewSecret("", read(keyFile())), SudoPassword: mask.NewSecret("", password())},
	}, nil))
	agents := make([]agent, count)
	together(count, 8, func(i int) {
		var run api.StartedRun
		check(operator.Do(s.ctx, http.MethodPost, "/v1/runs", api.RunSettings{}, &run))
		agents[i] = agent{dir: run.Dir, send: s.sender(s.overHTTP(operator.URL(api.MCPPath), run.Token.Reveal()))}
		agents[i].expectMasking()
	})
	return agents
}

// gatewayCall times one call while count runs are open, beside the same call
// through the doors that have no gateway.
func gatewayCall(count int) sides {
	return func(s *scene) []side {
		all := []side{timed("", s.echoing(s.gatewayAgents(count)[count/2].run))}
		for _, d := range []door{mcpStdio, mcpHTTP, goAPI} {
			all = append(all, timed(string(d), s.echoing(s.agent(d, route{}).run)))
		}
		return all
	}
}

// gatewayCrowd has count runs call at once: in the gateway, and each in a
// "hostlink mcp" of its own.
func gatewayCrowd(count int) sides {
	return func(s *scene) []side {
		apart := make([]agent, count)
		together(count, 8, func(i int) { apart[i] = s.agent(mcpStdio, route{}) })
		return []side{s.crowd("", s.gatewayAgents(count)), s.crowd(string(mcpStdio), apart)}
	}
}

// crowd gives the time of all calls over their number. Each run prints words
// that name it, so an answer or a log line that reaches another run is wrong.
func (s *scene) crowd(name string, agents []agent) side {
	const callsEach = 3
	prefix := func(i int) string { return fmt.Sprintf("run-%d-", i) }
	all := timed(name, func() step {
		return step{func() {
			together(len(agents), len(agents), func(i int) {
				for range callsEach {
					word := prefix(i) + s.fresh("")
					expectSame(agents[i].run("echo "+word), word+"\n")
				}
			})
		}, func() {
			for i, a := range agents {
				a.expectOnlyEchoes(prefix(i), callsEach)
			}
		}}
	})
	return side{name, func() float64 { return all.sample() / float64(len(agents)*callsEach) }}
}

func (a agent) expectOnlyEchoes(prefix string, atLeast int) {
	var count int
	for call, err := range receipt.Calls(a.dir, "server") {
		check(err)
		if word, isEcho := strings.CutPrefix(call.Command, "echo "); isEcho {
			expect(strings.HasPrefix(word, prefix), "the log of %s has %s", prefix, word)
			count++
		}
	}
	expect(count >= atLeast, "the log of %s lacks calls", prefix)
}
