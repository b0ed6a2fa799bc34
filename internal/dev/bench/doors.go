//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
)

// A door is one of the interfaces through which the tools are called.
type door string

const (
	goAPI    door = "Go API"
	mcpStdio door = "MCP on stdio"
	mcpHTTP  door = "MCP on HTTP"
	cli      door = "CLI"
)

// agent starts a run, which is shown to mask now and to have a receipt at the end.
func (s *scene) agent(d door, r route) agent {
	a := agent{dir: s.fresh(s.local)}
	s.cleanup(a.expectReceipt)
	switch d {
	case goAPI:
		a.send, a.pid = s.inProcess(r, a.dir), os.Getpid()
	case mcpStdio:
		session, pid := s.overStdio(r, a.dir)
		a.send, a.pid = s.sender(session), pid
	case mcpHTTP:
		url, token, pid := s.underRun(r, a.dir)
		a.send, a.pid = s.sender(s.overHTTP(url, token)), pid
	case cli:
		a.send = func(tool string, arguments args) json.RawMessage {
			cmd := command(s.ctx, s.hostlink("call", r, "--run-dir", a.dir, tool, "-")...)
			cmd.Stdin = bytes.NewReader(must(json.Marshal(arguments)))
			return json.RawMessage(finish(cmd))
		}
	}
	a.expectMasking()
	return a
}

func (r route) flags() intake.Flags {
	return intake.Flags{
		Server:       []string{account + "@" + r.host() + ":" + r.port()},
		Key:          []string{keyFile()},
		SudoPassword: []string{"LAB_PASSWORD"},
	}
}

// hostlink returns the arguments of a subcommand that starts a run.
func (s *scene) hostlink(subcommand string, r route, rest ...string) []string {
	f := r.flags()
	return slices.Concat([]string{
		s.binary("hostlink"), subcommand, "--intake", f.Server[0], "--host-key", f.Key[0], "--host-sudo-password", f.SudoPassword[0],
	}, rest)
}

func (s *scene) answers(r route) intake.Answers {
	return must(intake.Desk{UserSetup: true}.Collect(s.ctx, nil, r.flags()))
}

func (s *scene) inProcess(r route, dir string) func(string, args) json.RawMessage {
	run := must(runner.Start(s.ctx, runner.Config{Answers: s.answers(r), Dir: dir}))
	s.cleanup(func() { check(run.Close()) })
	return func(tool string, arguments args) json.RawMessage {
		return must(run.Tools().Call(s.ctx, tool, must(json.Marshal(arguments))))
	}
}

func (s *scene) overStdio(r route, dir string, flags ...string) (_ *mcp.ClientSession, pid int) {
	cmd := command(s.ctx, s.hostlink("mcp", r, append(flags, "--run-dir", dir)...)...)
	cmd.Stderr = os.Stderr
	session := s.connect(&mcp.CommandTransport{Command: cmd})
	return session, cmd.Process.Pid
}

// underRun starts "hostlink run" with a program that only passes on what it was given.
func (s *scene) underRun(r route, dir string) (url, token string, pid int) {
	const program = `echo "$HOSTLINK_MCP_URL $HOSTLINK_TOKEN"; exec sleep 3600`
	cmd := command(s.ctx, s.hostlink("run", r, "--run-dir", dir, "--", "sh", "-c", program)...)
	printed := must(cmd.StdoutPipe())
	s.background(cmd)
	must(fmt.Fscanln(printed, &url, &token))
	return url, token, cmd.Process.Pid
}

func (s *scene) overHTTP(url, token string) *mcp.ClientSession {
	transport := &http.Transport{MaxIdleConnsPerHost: 64}
	s.cleanup(transport.CloseIdleConnections)
	return s.connect(&mcp.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: bearer{token, transport}}})
}

type bearer struct {
	token string
	next  http.RoundTripper
}

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.token)
	return b.next.RoundTrip(r)
}

func (s *scene) connect(transport mcp.Transport) *mcp.ClientSession {
	session := must(mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(s.ctx, transport, nil))
	s.cleanup(func() { check(session.Close()) })
	return session
}

func (s *scene) sender(session *mcp.ClientSession) func(string, args) json.RawMessage {
	return func(tool string, arguments args) json.RawMessage {
		answer := must(session.CallTool(s.ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments}))
		structured := must(json.Marshal(answer.StructuredContent))
		expect(!answer.IsError, "%s: %s", tool, structured)
		return structured
	}
}
