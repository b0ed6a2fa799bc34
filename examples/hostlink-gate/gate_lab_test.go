//go:build lab && linux

package main_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/internal/dev/manual"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

// TestLabObservation follows docs/observation.md, and goes on from its first result.
func TestLabObservation(t *testing.T) {
	s := newSite(t)
	s.Shell(s.Next() + manual.Keep("OWNER", "AGENT"))
	s.enrolAsThePageSays()
	require.Contains(t, s.Shell(s.Next()), "Mem:")
	assert.LessOrEqual(t, strings.Count(strings.Join(manual.Read(t, "docs/observation.md").Steps(), ""), "\n"), 12)

	s.installChangesNothingTwiceOrInVain()
	s.approvedOverMCP()
	s.fullDisksAndAKilledGateway()
	s.everyCommand()
	s.accountRunsNothingElse()
	s.fiftySessionsRunOnce()
	assert.NotContains(t, s.Shell("cat gateway.log"), "Code ")
}

func (s *site) enrolAsThePageSays() {
	owner := s.converse(s.Command(s.t.Context(), s.Next()))
	invitation, printed := owner.expect(`hlc_\w+`), owner.expect(`\./hostlink-gate install.*`)
	_, signingKey, _ := strings.Cut(printed, "--fingerprint ")
	s.Shell("SIGNING_KEY=" + signingKey + "\n" + manual.Keep("SIGNING_KEY"))

	joining := s.Command(s.t.Context(), "exec "+s.Next())
	joining.Stdin = nil
	connector := s.converse(joining)
	connector.paste(invitation)
	key := connector.expect(`ssh-ed25519 \S+`)

	step := strings.Replace(strings.TrimSpace(s.Next()), "SHA256:...", signingKey, 1)
	require.Equal(s.t, printed, step)
	server := s.converse(exec.CommandContext(s.t.Context(), "../../internal/dev/lab/lab", "root", "sh", "-ec", s.Fitted(step)))
	server.paste(key)
	hostKey := server.expect(`SHA256:\S+`)
	require.Equal(s.t, lab.Env(s.t, "LAB_FINGERPRINT"), hostKey)
	s.Shell("HOST_KEY=" + hostKey + "; echo " + key + " >gate_key.pub\n" + manual.Keep("HOST_KEY"))

	connector.paste(hostKey)
	connector.expect("The gate answers")
	s.Shell("echo " + hostKey + " >keyboard")
	owner.expect("this authority")
	server.paste(owner.expect(`.+`))
	server.expect("Authority 1 is in force")
	s.awaitConnector()
}

func (s *site) installChangesNothingTwiceOrInVain() {
	const install = `./hostlink-gate install --project shop --connector dc1 --target web --fingerprint "$SIGNING_KEY" --key gate_key.pub`
	const config = private + "/sshd_config"
	before := s.root("cat " + config)
	authority := s.as("OWNER", "hostlink observe targets authority web 2>/dev/null")
	assert.Contains(s.t, s.root("echo "+strings.TrimSpace(authority)+" | (\n"+install+")"), "Authority 1 is in force")
	assert.Contains(s.t, s.root("! ("+install+" --account admin) 2>&1"), "has another use")
	s.root("printf 'Match all\\nPermitTTY yes\\n' | cat " + private + "/first - >" + private + "/shadowed")
	assert.Contains(s.t, s.root("! ("+install+" --sshd-config "+private+"/shadowed) 2>&1"), "would override PermitTTY")
	assert.Equal(s.t, before, s.root("cat "+config))
	assert.Contains(s.t, s.as("OWNER", "hostlink observe fingerprint"), strings.TrimSpace(s.Shell("echo $SIGNING_KEY")))
}

func (s *site) approvedOverMCP() {
	t := s.t
	token := strings.TrimSpace(s.Shell("echo $AGENT"))
	client, err := api.NewClient(api.Endpoint{Address: "unix:" + filepath.Join(s.Dir, api.LocalDir, api.SocketFile), Token: mask.NewSecret("", token)})
	require.NoError(t, err)
	transport := &mcp.StreamableClientTransport{Endpoint: client.URL(observe.MCPPath), HTTPClient: &http.Client{Transport: client}}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	require.NoError(t, err)
	defer session.Close()
	call := func(tool, arguments string) (request observe.Request) {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
		require.NoError(t, err)
		data, err := json.Marshal(result.StructuredContent)
		require.NoError(t, err)
		require.False(t, result.IsError, "%s", data)
		require.NoError(t, json.Unmarshal(data, &request))
		return request
	}

	request := call("observe_request", `{"target":"web","operation":"host.listening_ports","idempotency_key":"1"}`)
	require.Equal(t, observe.AwaitingApproval, request.State)
	assert.Contains(t, s.as("AGENT", "! hostlink observe approve "+request.ID), "forbidden")
	s.as("OWNER", "hostlink observe approve "+request.ID)
	request = call("observe_poll", `{"id":"`+request.ID+`","wait_seconds":25}`)
	require.Equal(t, observe.Succeeded, request.State, request.Failure)

	address := lab.Env(t, "LAB_NEAR")
	assert.Contains(t, request.Result.Output, fmt.Sprintf("[masked:address]:%d", port))
	assert.NotContains(t, request.Result.Output, address)
	assert.Contains(t, s.as("OWNER", "hostlink observe transcript show "+request.ID), fmt.Sprintf("%s:%d", address, port))
	s.as("OWNER", "hostlink observe transcript rm "+request.ID)
	audit := s.as("OWNER", "hostlink observe audit --json")
	assert.Regexp(t, "(?s)target.enabled.*request.awaiting_approval.*grant.used.*transcript.read.*transcript.deleted", audit)
	assert.NotRegexp(t, address+"|SHA256|hostlink-g|LISTEN", audit)
}

func (s *site) fullDisksAndAKilledGateway() {
	t := s.t
	const ask = "hostlink observe request web host.load --wait --key "
	used := func() int { return len(strings.Fields(s.root("ls /var/lib/hostlink-gate"))) }
	before := used()

	full := s.root("mount -t tmpfs -o nr_inodes=1 full /var/lib/hostlink-gate")
	full += s.as("AGENT", ask+"server || true")
	s.root("umount /var/lib/hostlink-gate")
	assert.Contains(t, full, "control_failed")
	assert.NotRegexp(t, "space|/run", full)

	// A limit of zero on the size of files fails every write, as a full disk would.
	require.NoError(t, unix.Prlimit(s.gateway.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{}, nil))
	full = s.as("AGENT", "! "+ask+"gateway")
	assert.Contains(t, full, "control_failed")
	assert.NotRegexp(t, "too large|observation.db", full)
	assert.Equal(t, before, used())

	require.NoError(t, s.gateway.Process.Kill())
	s.startGateway()
	s.awaitConnector()
	first := s.as("AGENT", ask+"gateway")
	assert.Contains(t, first, "succeeded")
	assert.Equal(t, first, s.as("AGENT", ask+"gateway"))
	assert.Equal(t, before+1, used())
}

func (s *site) awaitConnector() {
	s.Await("HOSTLINK_GATEWAY_TOKEN=$OWNER hostlink observe connectors list | grep -q true")
}

func (s *site) everyCommand() {
	t := s.t
	assert.Contains(t, s.as("AGENT", "hostlink observe operations"), "service.status")
	assert.Contains(t, s.as("AGENT", `hostlink observe preview web service.status '{"service":"ssh"}'`), `"needs_approval": true`)
	assert.Contains(t, s.as("AGENT", `! hostlink observe request web service.restart '{"service":"ssh"}'`), "remediation_refused")
	ask := func() string { return strings.Fields(s.as("AGENT", "hostlink observe request web host.uptime"))[0] }
	denied, cancelled := ask(), ask()
	assert.Contains(t, s.as("OWNER", "hostlink observe requests"), denied)
	s.as("OWNER", "hostlink observe deny "+denied)
	assert.Contains(t, s.as("AGENT", "! hostlink observe poll "+denied), "approval_denied")
	assert.Contains(t, s.as("AGENT", "hostlink observe cancel "+cancelled), "cancelled")

	s.as("OWNER", "hostlink observe connectors invite dc1 | hostlink connector rotate --dir connector")
	assert.Contains(t, s.as("AGENT", "hostlink observe request web host.load --wait"), "succeeded", "the running connector took up its new identity")

	s.as("OWNER", "hostlink observe targets revoke web")
	assert.Contains(t, s.as("AGENT", "! hostlink observe request web host.load"), "target_disabled")
	s.as("OWNER", `hostlink observe targets add web dc1; hostlink observe targets confirm web "$HOST_KEY"`)
	assert.Contains(t, s.Shell("! hostlink connector doctor --dir connector"), "authority_needed")
	assert.Contains(t, s.as("AGENT", "! hostlink observe request web host.load --wait"), "authority_needed")
	s.as("OWNER", "hostlink observe connectors revoke dc1")
	s.as("OWNER", "hostlink observe connectors invite dc2 | hostlink connector enrol --dir second")
	assert.Regexp(t, `web +revoked .* 3\n`, s.as("AGENT", "hostlink observe targets list"))
	assert.Contains(t, s.Shell("! hostlink connector run --dir connector"), "connector_refused")
	assert.Contains(t, s.Shell("hostlink observe enable shop"), "Observation is on")
	s.Shell("hostlink observe disable shop")
	assert.Contains(t, s.as("AGENT", "! hostlink observe targets list"), "observation_off")
}

func (s *site) accountRunsNothingElse() {
	client := fmt.Sprintf("-F /dev/null -i connector/gate_key -o BatchMode=yes -o UserKnownHostsFile=$LAB/known_hosts -o HostKeyAlias=$LAB_NEAR -o Port=%d", port)
	const server = "hostlink-gate@$LAB_NEAR"
	for command, want := range map[string]string{
		"ssh %s %s id":                                  "runs nothing else",
		"ssh %s -T %s":                                  "runs nothing else",
		"ssh %s -s %s sftp":                             "runs nothing else",
		"ssh %s -tt %s":                                 "PTY allocation request failed",
		"ssh %s -W $LAB_NEAR:22 %s":                     "administratively prohibited",
		"ssh %s -o PubkeyAuthentication=no %s":          "Permission denied (publickey)",
		"echo 'not a grant' | ssh %s %s hostlink-grant": "bad_signature",
	} {
		assert.Contains(s.t, s.Shell("exec </dev/null; ! "+fmt.Sprintf(command, client, server)), want)
	}
}

// fiftySessionsRunOnce gives the gate a signing key of the test's own, to have a grant in hand.
func (s *site) fiftySessionsRunOnce() {
	t := s.t
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	route, limits := grant.Route{Project: "p", Connector: "c", Target: "t"}, grant.Limits{Seconds: 20, Bytes: 4096}
	authority, err := grant.Authority{Route: route, Number: 1, Operations: []string{"host.load"}, Limits: limits}.Sign(private)
	require.NoError(t, err)
	s.root(`rm /etc/hostlink-gate/authority.json
/usr/local/bin/hostlink-gate setup --project p --connector c --target t --key gate_key.pub --fingerprint ` + grant.Fingerprint(public) + `
echo ` + authority + ` | /usr/local/bin/hostlink-gate apply`)
	document, err := grant.Grant{
		ID: rand.Text(), Route: route, Requester: "r", Catalog: grant.CatalogVersion, Authority: 1,
		Operation: "host.load", Limits: limits, Issued: time.Now(),
	}.Sign(private)
	require.NoError(t, err)

	pem, err := os.ReadFile(filepath.Join(s.Dir, "connector", "gate_key"))
	require.NoError(t, err)
	config := lab.Config(t, lab.Host{Account: "hostlink-gate", Port: port})
	config.SignIn = targethost.SignIn{Keys: []targethost.Key{{PEM: mask.NewSecret("", string(pem))}}}
	var connected sync.WaitGroup
	var sessions errgroup.Group
	var ran atomic.Int32
	connected.Add(50)
	for range 50 {
		sessions.Go(func() error {
			link, err := targethost.Connect(t.Context(), config)
			connected.Done()
			if err != nil {
				return err
			}
			defer link.Close()
			connected.Wait()
			var out strings.Builder
			if _, err := link.Run(t.Context(), targethost.Command{Line: grant.Command, Raw: true, Stdin: strings.NewReader(document), Stdout: &out}); err != nil {
				return err
			}
			if _, err = grant.ParseAnswer([]byte(out.String())); errors.Is(err, grant.ErrUsed) {
				return nil
			}
			ran.Add(1)
			return err
		})
	}
	require.NoError(t, sessions.Wait())
	assert.EqualValues(t, 1, ran.Load())
}
