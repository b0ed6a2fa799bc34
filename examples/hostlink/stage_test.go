//go:build unix

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/forward"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

const patience = 90 * time.Second // ends a test that hangs, and asserts no speed

// A stage is a person's computer: a home, an environment and a hostlink to run.
type stage struct {
	client  *mcp.ClientOptions // of the MCP clients that connect
	t       *testing.T
	dir     string
	program string
	env     []string
	servers map[string]*hosttest.Server
}

func emptyStage(t *testing.T, program, dir string) *stage {
	t.Helper()
	s := &stage{t: t, dir: dir, program: program, servers: map[string]*hosttest.Server{}}
	s.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.path("home"), "HOSTLINK_HOME=" + s.path("own"), "GORACE=atexit_sleep_ms=0"}
	require.NoError(t, os.MkdirAll(s.path("home/.ssh"), 0o700))
	return s
}

// newStage adds the servers box.test and db.test. For box.test, BOX_KEY is its
// key file, BOX_PW its password, BOX_FP its fingerprint and BOX_HOME its home.
func newStage(t *testing.T, dir string) *stage {
	t.Helper()
	s := emptyStage(t, "hostlink", dir)
	var routes []string
	for _, name := range []string{"box", "db"} {
		server := hosttest.Serve(t, hosttest.Options{Name: name + ".test"})
		s.servers[name] = server
		routes = append(routes, fmt.Sprintf("%s.test,%s,%s", name, server.Addr(), relay(t, server)))
		prefix, key := strings.ToUpper(name), s.path(name+".key")
		require.NoError(t, os.WriteFile(key, []byte(server.SignIn().Keys[0].PEM.Reveal()), 0o600))
		s.env = append(s.env, prefix+"_KEY="+key, prefix+"_PW="+server.SignIn().Password.Reveal(),
			prefix+"_FP="+server.Config().HostKeys.Pin, prefix+"_HOME="+server.Dir())
	}
	s.env = append(s.env, "TEST_ROUTES="+strings.Join(routes, " "), "TEST_KEYCHAIN="+t.TempDir())
	return s
}

// relay returns a loopback address through which another process reaches server.
func relay(t *testing.T, server *hosttest.Server) net.Addr {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var joined sync.WaitGroup
	joined.Go(func() {
		_ = forward.Join(t.Context(), listener, func(ctx context.Context) (net.Conn, error) {
			return server.DialContext(ctx, "tcp", server.Addr().String())
		})
	})
	t.Cleanup(joined.Wait)
	return listener.Addr()
}

func (s *stage) path(name string) string { return filepath.Join(s.dir, name) }

// onBox returns a command line with all the flags that box.test needs.
func (s *stage) onBox(command string, rest ...string) []string {
	return append([]string{
		command, "--intake", "tester@box.test", "--host-password", "BOX_PW",
		"--host-fingerprint", s.servers["box"].Config().HostKeys.Pin, "--run-dir", s.path("run"),
	}, rest...)
}

// command returns hostlink with no terminal. It is killed when the test ends.
func (s *stage) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	s.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, s.program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = s.dir, s.env, 10*time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// succeed runs hostlink, and returns all that it printed.
func (s *stage) succeed(args ...string) string {
	s.t.Helper()
	out, err := s.command(args...).CombinedOutput()
	require.NoError(s.t, err, "%s", out)
	return string(out)
}

// A dialogue is a running hostlink whose output a test reads as it comes.
type dialogue struct {
	t    *testing.T
	cmd  *exec.Cmd
	in   io.WriteCloser
	out  io.ReadCloser
	seen []byte
	next int // where the next expect starts
}

// overPipes starts hostlink with both of its outputs on one pipe.
func (s *stage) overPipes(args ...string) *dialogue {
	s.t.Helper()
	d := &dialogue{t: s.t, cmd: s.command(args...)}
	out, write, err := os.Pipe()
	require.NoError(s.t, err)
	defer write.Close()
	require.NoError(s.t, out.SetDeadline(time.Now().Add(patience)))
	s.t.Cleanup(func() { _ = out.Close() })
	d.out, d.cmd.Stdout, d.cmd.Stderr = out, write, write
	d.in, err = d.cmd.StdinPipe()
	require.NoError(s.t, err)
	require.NoError(s.t, d.cmd.Start())
	return d
}

// expect reads until pattern matches, and returns its last group.
func (d *dialogue) expect(pattern string) string {
	d.t.Helper()
	wanted, chunk := regexp.MustCompile(pattern), make([]byte, 4096)
	for {
		unread := d.seen[d.next:]
		if at := wanted.FindSubmatchIndex(unread); at != nil {
			d.next += at[1]
			return string(unread[at[len(at)-2]:at[len(at)-1]])
		}
		n, err := d.out.Read(chunk)
		require.NoError(d.t, err, "waiting for %q after:\n%s", pattern, d.seen)
		d.seen = append(d.seen, chunk[:n]...)
	}
}

func (d *dialogue) send(text string) {
	d.t.Helper()
	_, err := io.WriteString(d.in, text)
	require.NoError(d.t, err)
}

// ends checks the exit status, and returns all that was printed.
func (d *dialogue) ends(status int) string {
	d.t.Helper()
	rest, _ := io.ReadAll(d.out) // a terminal ends with an error
	d.seen = append(d.seen, rest...)
	_ = d.cmd.Wait()
	require.Equal(d.t, status, d.cmd.ProcessState.ExitCode(), "%s", d.seen)
	return string(d.seen)
}

// An mcpAgent is a real MCP client of "hostlink mcp". It keeps every byte that
// it is sent.
type mcpAgent struct {
	t        *testing.T
	cmd      *exec.Cmd
	session  *mcp.ClientSession
	in       io.Closer
	mu       sync.Mutex
	received bytes.Buffer
}

func (s *stage) connect(args ...string) *mcpAgent {
	s.t.Helper()
	return s.connectTo(s.command(args...))
}

func (s *stage) connectTo(cmd *exec.Cmd) *mcpAgent {
	s.t.Helper()
	a := &mcpAgent{t: s.t, cmd: cmd}
	in, err := a.cmd.StdinPipe()
	require.NoError(s.t, err)
	out, err := a.cmd.StdoutPipe()
	require.NoError(s.t, err)
	a.in, a.cmd.Stderr = in, a
	require.NoError(s.t, a.cmd.Start())
	a.session, err = mcp.NewClient(&mcp.Implementation{Name: "test"}, s.client).
		Connect(s.t.Context(), &mcp.IOTransport{Reader: io.NopCloser(io.TeeReader(out, a)), Writer: in}, nil)
	require.NoError(s.t, err, a.all())
	return a
}

func (a *mcpAgent) Write(data []byte) (int, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.received.Write(data)
}

func (a *mcpAgent) all() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.received.String()
}

// toolArgs are a call's arguments.
type toolArgs map[string]any

// toolResult has the fields of all the tools' results.
type toolResult struct {
	Message                                      string
	Stdout, Stderr, Content, Output, Shell, Code string
	Files, Masked, Replaced                      int
	Running                                      bool
	ExitStatus                                   *int   `json:"exit_status"`
	OutputID                                     string `json:"output_id"`
}

func (a *mcpAgent) try(tool string, args toolArgs) (result toolResult) {
	a.t.Helper()
	answer, err := a.session.CallTool(a.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	require.NoError(a.t, err, a.all())
	data, err := json.Marshal(answer.StructuredContent)
	require.NoError(a.t, err)
	require.NoError(a.t, json.Unmarshal(data, &result))
	require.Equal(a.t, answer.IsError, result.Code != "")
	return result
}

func (a *mcpAgent) call(tool string, args toolArgs) toolResult {
	a.t.Helper()
	result := a.try(tool, args)
	require.Empty(a.t, result.Code, a.all())
	return result
}

// leave ends the input, as a client does that has finished.
func (a *mcpAgent) leave() {
	a.t.Helper()
	require.NoError(a.t, a.in.Close())
	require.NoError(a.t, a.cmd.Wait(), a.all())
}
