//go:build lab && linux

package main

import (
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/internal/dev/manual"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

// TestLabManual types the manual's commands as they stand, and checks what they do.
// The container page comes first, as others use the image and the folders that it makes.
func TestLabManual(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	require.True(t, t.Run("container", c.containerPage))
	t.Run("README", c.readme)
	t.Run("cli", c.cliPage)
	t.Run("starting", c.startingPage)
	t.Run("gateway", c.gatewayPage)
	t.Run("approvals", c.approvalsPage)
	t.Run("shell", c.shellPage)
	t.Run("receipts", c.receiptsPage)
	t.Run("one-liners", c.oneLiners)
}

func (c *computer) readme(t *testing.T) {
	r := c.follow(t, "README.md")
	assert.Contains(t, r.Shell("hostlink demo"), r.Step("The server prints the password"))

	install, firstUse, _ := strings.Cut(r.Step("go install"), "\n")
	c.inCheckout(t, install)
	using := typeAtTerminal(t, r.Console, firstUse)
	using.answer(`Accept\? `, "yes")
	using.expect(`load average`)
	using.answer(`Sudo password`, lab.Env(t, "LAB_PASSWORD"))
	assert.Contains(t, using.ends(0), "uid=0(root)")

	c.tryLocalVM(t, r)
	c.composeUp(t, r.Console, r.Step("hostlink handoff"), c.uid)

	r.Shell(`mkdir -p bin; printf '#!/bin/sh\nprintf %%s "$4" >~/entry.json\n' | install /dev/stdin bin/claude`)
	settingUp := typeAtTerminal(t, r.Console, r.Step("hostlink setup"))
	settingUp.answer(`Sudo password`, "")
	assert.Contains(t, settingUp.ends(0), "The link works")
	var entry clientEntry
	require.NoError(t, json.Unmarshal([]byte(r.Shell("cat entry.json")), &entry))
	assert.Subset(t, entry.Args, []string{"mcp", "server=admin@box.example.com", "--mask-found"})
}

// tryLocalVM has a loopback port lead to the lab's server.
func (c *computer) tryLocalVM(t *testing.T, r *manual.Reader) {
	t.Helper()
	forwarding := typeAtTerminal(t, r.Console,
		"ssh -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -L 127.0.0.1:2222:localhost:22 admin@box 'echo open; read end'")
	forwarding.expect(`open`)
	step := r.Step("--allow-tunnel")
	trying := typeAtTerminal(t, r.Console, step)
	trying.answer(`Accept\? `, "yes")
	assert.Contains(t, trying.ends(0), "load average")
	assert.Contains(t, r.Shell("! 2>&1 "+strings.Replace(step, "--allow-tunnel", "", 1)), "or --allow-tunnel")

	const own = "/etc/ssh/ssh_host_lab_key.pub"
	c.root(t).Shell(`cp "$LAB/host_ed25519.pub" ` + own)
	assert.Contains(t, r.Shell("! 2>&1 "+step), "this computer's own host key")
	c.root(t).Shell("rm " + own)
	forwarding.send("\r")
	forwarding.ends(0)
}

// A clientEntry is how an MCP client's settings name a server.
type clientEntry struct {
	Command string
	Args    []string
}

// startFromEntry does what a client does with the entry that the command line's page shows.
func startFromEntry(t *testing.T, r *manual.Reader) {
	t.Helper()
	saving := typeAtTerminal(t, r.Console, "hostlink signin save --intake admin@box.example.com")
	saving.answer(`Accept\? `, "yes")
	saving.answer(`> \[key file\]`, "")
	saving.answer(`(?i)key file.*: `, "~/.ssh/id_ed25519")
	saving.answer(`Sudo password`, "")
	saving.ends(0)
	var config struct{ MCPServers map[string]clientEntry }
	require.NoError(t, json.Unmarshal([]byte(r.Step("mcpServers")), &config))
	box := config.MCPServers["box"]
	agent := clientOf(t, r.Console, box.Command+" "+strings.Join(box.Args, " "))
	assert.Equal(t, "admin\n", agent.call("host_run", toolArgs{"command": "id -un"}).Stdout)
	agent.leave()
}

// writeManifest gives the reader the agent.yaml of the manifest's page.
func writeManifest(t *testing.T, r *manual.Reader) {
	t.Helper()
	require.NoError(t, os.WriteFile(r.Dir+"/agent.yaml", []byte(manual.Read(t, "docs/manifest.md").Code("yaml")[0]), 0o644))
}

func (c *computer) cliPage(t *testing.T) {
	r := c.follow(t, "docs/cli.md")
	saveSignIn(r)
	writeManifest(t, r)
	r.Env = append(r.Env, "API_TOKEN=the worker's token")
	r.Shell(`echo '{"path": "note", "content": "hello"}' >arguments.json
		mkdir site; echo welcome >site/index.html
		printf '#!/bin/sh\nexec agent host_run %s\n' "'{\"command\": \"echo $1 \$((6*7))\"}'" >agent; chmod +x agent`)
	lab.Root(t, `cd ~admin; rm -rf note /var/www /var/log/nginx
		mkdir /var/www /var/log/nginx; echo GET >/var/log/nginx/access.log
		printf '#!/bin/sh\necho "$(id -un) $*" >/run/restarted\n' | install /dev/stdin /usr/local/sbin/systemctl
		printf '#!/bin/sh\necho "got $API_TOKEN"\n' | install /dev/stdin worker`)

	assert.Contains(t, r.Shell(r.Step("host_read")), "Debian")
	assert.Equal(t, "hello", lab.Root(t, "cat ~admin/note"))

	running := typeAtTerminal(t, r.Console, r.Step("hostlink run"))
	running.answer(`Which machine`, "admin@box")
	running.answer(`> \[saved\]`, "")
	assert.Contains(t, running.ends(0), `42\n`)

	root := c.root(t)
	root.Shell("cp ~ada/compose.yaml .; echo IDS=2000:2000 >.env; install -d -o 2000 -g 2000 work work/scratch socket")
	c.composeUp(t, root, r.Step("hostlink handoff"), "2000")

	assert.Contains(t, r.Shell(r.Step("systemctl restart")), "got the worker's token")
	assert.Equal(t, "root restart nginx\n", lab.Root(t, "cat /run/restarted"))

	assert.Contains(t, r.Shell(r.Step("hostlink put")+"cat logs/nginx/access.log"), "GET")
	assert.Equal(t, "root\n", lab.Root(t, "stat -c %U /var/www/site/index.html"))

	forwardBothWays(t, r)
	assert.Contains(t, r.Shell(r.Step("--sign-key")), "sign")
	assert.Contains(t, r.Shell(r.Step("hostkey accept")), lab.Env(t, "LAB_FINGERPRINT"))
	assert.NotContains(t, r.Shell("hostlink hostkey show"), lab.Env(t, "LAB_FINGERPRINT"))
	startFromEntry(t, r)
}

// forwardBothWays has the server serve the site that was put there, and a web server here greet it.
func forwardBothWays(t *testing.T, r *manual.Reader) {
	t.Helper()
	pid := lab.Root(t, `busybox httpd -f -p 127.0.0.1:80 -h /var/www/site </dev/null >/dev/null 2>&1 & echo $!
		until busybox wget -qO /dev/null 127.0.0.1; do kill -0 $!; sleep 0.05; done`)
	defer lab.Root(t, "kill "+pid)
	listener, err := net.Listen("tcp", "127.0.0.1:3000")
	require.NoError(t, err)
	here := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.FileServer(http.Dir(r.Dir + "/logs"))}}
	here.Start()
	defer here.Close()

	forwarding := typeAtTerminal(t, r.Console, r.Step("hostlink forward"))
	forwarding.expect(`(?s)leads to.*leads to`)
	assert.Equal(t, "welcome\n", fetch(t, "127.0.0.1:8080"))
	assert.Equal(t, "GET\n", lab.Root(t, "busybox wget -qO- 127.0.0.1:9000/nginx/access.log"))
	forwarding.send("\x03")
	forwarding.ends(0)
}

func (c *computer) gatewayPage(t *testing.T) {
	r := c.follow(t, "docs/gateway.md")
	r.Env = append(r.Env, "DB_PASSWORD=of the database")
	r.Shell("cp .ssh/id_ed25519 .ssh/web")
	c.inCheckout(t, r.Step("go install"))
	r.Background("exec " + r.Step("hostlinkd --listen"))
	r.Await("hostlink hosts list")
	adding := typeAtTerminal(t, r.Console, r.Step("hosts add"))
	adding.answer(regexp.QuoteMeta(lab.Env(t, "LAB_FINGERPRINT"))+`.*confirms that: `, "yes")
	adding.ends(0)

	started := regexp.MustCompile(`(?s)run: +(\w+).*token: +(\w+)`).FindStringSubmatch(r.Shell(r.Step("runs start")))
	require.Len(t, started, 3)
	client, err := api.NewClient(api.Endpoint{Address: "http://127.0.0.1:7422", Token: mask.NewSecret("", started[2])})
	require.NoError(t, err)
	agent := gatewayAgent(t, "http://127.0.0.1:7422/mcp", client)
	assert.Equal(t, "admin\n", agent.call("host_run", toolArgs{"command": "whoami"}).Stdout)
	watching := typeAtTerminal(t, r.Console, r.Step("approvals watch"))
	waiting := agent.meanwhile(toolArgs{"command": "echo $((6*7))"})
	r.Env = append(r.Env, "RUN="+started[1], "ID="+watching.expect(pendingID))
	assert.Regexp(t, `host_run +0 .* whoami`, r.Shell(r.Step("approvals allow")))
	assert.Contains(t, <-waiting, "42")
	watching.send("\x03")
	watching.ends(0)

	assert.Regexp(t, `(?s)mode: +log-only.*missing: +web.*mode: +enforce\s+allow: +web`, r.Shell(r.Step("runs network")))
	assert.Contains(t, r.Shell(r.Step("secrets add")), "[secret:db-password]")
	assert.Contains(t, r.Shell(r.Step("curl")), `"id":"`+started[1])

	c.agentOfAnotherUser(t, r.Step("scratch put"), started[2])
	root := c.root(t)
	root.Fit = []string{"/usr/local/bin", r.Dir + "/go/bin"}
	unit := manual.Files(t, ".service")["examples/hostlinkd/hostlinkd.service"]
	complaints := root.Shell("cat >hostlinkd.service <<'END'\n" + unit + "END\nsystemd-analyze verify ./hostlinkd.service")
	assert.NotContains(t, complaints, "hostlinkd") // the machine's own units may draw some
	assert.Contains(t, r.Shell(`curl -sLb /dev/null "$(hostlink console --gateway)"`), "Sign out")
}

// agentOfAnotherUser exchanges files with a run whose folder it cannot open.
func (c *computer) agentOfAnotherUser(t *testing.T, step, token string) {
	t.Helper()
	c.root(t).Shell("install -d -o nobody ../nobody")
	other := manual.NewConsole(t, c.dir+"/nobody")
	c.seat(other)
	other.Enter = append(other.Enter, "setpriv", "--reuid", "nobody", "--regid", "nogroup", "--clear-groups")
	other.Env = append(other.Env, "HOSTLINK_GATEWAY=http://127.0.0.1:7422", "HOSTLINK_GATEWAY_TOKEN="+token)
	assert.Contains(t, other.Shell("! ls ../ada/.config/hostlink/gateway; echo findings >report.txt\n"+step+"cat copy.txt"), "findings")
	assert.Equal(t, "admin\n", clientOf(t, other, "hostlink mcp --connect http://127.0.0.1:7422/mcp").call("host_run", toolArgs{"command": "whoami"}).Stdout)
}

func (c *computer) approvalsPage(t *testing.T) {
	r := c.follow(t, "docs/approvals.md")
	saveSignIn(r)
	agent := clientOf(t, r.Console, "setsid "+r.Step("hostlink mcp")) // with no terminal, nobody can allow a write
	assert.Equal(t, "admin\n", agent.call("host_run", toolArgs{"command": "whoami"}).Stdout)
	assert.Equal(t, "approval_denied", agent.try("host_run", toolArgs{"command": "touch never"}).Code)
	agent.leave()

	asking := typeAtTerminal(t, r.Console,
		`hostlink call --intake web=admin@box --ask write host_run '{"command":"docker system prune -f","intent":"free some space"}'`)
	asking.answer(`\[y/N\]`, "n")
	assert.Contains(t, strings.ReplaceAll(asking.ends(1), "\r", ""), strings.TrimSpace(r.Step("Request 1")))
}

func (c *computer) shellPage(t *testing.T) {
	r := c.follow(t, "docs/shell.md")
	saveSignIn(r)
	lab.Root(t, `printf '#!/bin/sh\nprintf "Port: "; read port; echo Installed.\n' | install /dev/stdin ~admin/install.sh`)
	named := strings.NewReplacer("admin@box", "admin@"+strings.TrimSpace(lab.Root(t, "hostname -s")))
	agent := clientOf(t, r.Console, "hostlink mcp --intake admin@box --run-dir shells")

	var answer []byte
	for line := range strings.Lines(named.Replace(r.Step("host_shell_open"))) {
		tool, text, _ := strings.Cut(line, " ")
		if tool == "" {
			assert.JSONEq(t, text, string(answer))
			continue
		}
		result, err := agent.session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(text)})
		require.NoError(t, err)
		answer, err = json.Marshal(result.StructuredContent)
		require.NoError(t, err)
		require.False(t, result.IsError, "%s", answer)
	}

	shell := agent.call("host_shell_open", nil).Shell
	agent.call("host_shell_send", toolArgs{"shell": shell, "text": "sudo -v", "keys": []string{"enter"}, "wait_for": "admin: $"})
	agent.call("host_shell_send", toolArgs{"shell": shell, "keys": []string{"sudo-password"}})
	agent.leave()
	transcript := strings.ReplaceAll(r.Shell("cat shells/receipts/host-server-shell-2.log"), " \n", "\n")
	assert.Contains(t, transcript, named.Replace(r.Step("sudo -v")))
}

func (c *computer) receiptsPage(t *testing.T) {
	r := c.follow(t, "docs/receipts.md")
	saveSignIn(r)
	r.Shell(`openssl genpkey -algorithm ed25519 -out private.pem
		hostlink call --intake admin@box --run-dir RUN-DIR --sign-key private.pem host_write '{"path": "signed", "content": "x"}'
		openssl pkey -in private.pem -pubout -out RUN-DIR/receipts/public.pem`)
	verify := "cd RUN-DIR/receipts\n" + r.Step("openssl")
	assert.Contains(t, r.Shell(verify+"rm public.pem"), "Verified")
	commands := regexp.MustCompile(`(?m)  .*$`).ReplaceAllString(r.Step("receipt show"), "") // less the remarks
	assert.Contains(t, r.Shell(commands), "admin")
	assert.Contains(t, lab.Root(t, "ls ~admin"), "signed")
	r.Shell(strings.TrimSpace(r.Step("hostlink undo")) + " --yes")
	assert.NotContains(t, lab.Root(t, "ls ~admin"), "signed")
}

func (c *computer) oneLiners(t *testing.T) {
	r := c.follow(t, "docs/manifest.md")
	writeManifest(t, r)
	r.Shell("sed 's/exec: .*/exec: []/' agent.yaml >old.yaml\n" + r.Step("manifest check"))
	assert.Contains(t, r.Shell(r.Step("manifest consent")), "git")

	r = c.follow(t, "docs/hosts.md")
	r.Fit = []string{"/etc/ssh/ssh_host_ed25519_key", lab.Env(t, "LAB") + "/host_ed25519"}
	assert.Contains(t, lab.Root(t, r.Fitted(r.Step("ssh-keygen"))), lab.Env(t, "LAB_FINGERPRINT"))

	r, root := c.follow(t, "docs/embedding.md"), c.root(t)
	root.Fit = []string{"/tmp/run", root.Dir + "/embedded"}
	agent := clientOf(t, root, "cd '"+c.checkout+"'\n"+r.Step("go run"))
	assert.Equal(t, "admin\n", agent.call("host_run", toolArgs{"command": "whoami"}).Stdout)
	agent.leave()
}
