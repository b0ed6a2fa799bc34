//go:build lab

package intake_test

import (
	"context"
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // RFC 6238 uses it
	"encoding/base32"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/netpolicy"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
)

const (
	codeSeed  = "twenty bytes of seed"
	firstPort = 2400

	defaults = `
Host gate
	HostName $NEAR
	User admin
Host box
	HostName $NEAR
	Port $PORT
	User admin
Host *
	IdentityFile $LAB/id
	IdentityAgent none
	HostKeyAlias lab
	UserKnownHostsFile $DIR/hosts
	GlobalKnownHostsFile /dev/null
	StrictHostKeyChecking yes
`

	// sshd takes the name of its PAM service from the name that it is started under.
	prepareServer = `cd $DIR
		ssh-keygen -q -t ed25519 -N '' -f stranger
		ssh-keygen -q -t rsa -b 2048 -N '' -f rsa
		ssh-keygen -q -s stranger -I test -n admin rsa.pub
		for type in ed25519 rsa; do echo "lab $(cat $LAB/host_$type.pub)"; done >hosts
		echo "lab $(cat stranger.pub)" >wrong_hosts
		echo 'User nopass' >included
		echo 'Visit https://login.test/a' >banner
		printf '%s\n' $SEED '" TOTP_AUTH' '" WINDOW_SIZE 17' >/etc/code-seed; chmod 600 /etc/code-seed
		printf '%s\n' 'auth required pam_google_authenticator.so secret=/etc/code-seed user=root' \
			'account required pam_permit.so' 'session required pam_permit.so' >/etc/pam.d/sshd-code
		ln -sf /usr/sbin/sshd /run/sshd-code
		useradd -m -p '' opendoor
		echo "$NEAR inner.lab.test" >>/etc/hosts
`
	tidyServer = `cat $DIR/*.pid | xargs kill; userdel -rf opendoor 2>/dev/null
		rm -r /etc/code-seed /etc/pam.d/sshd-code /run/sshd-code $DIR; sed -i /inner.lab.test/d /etc/hosts`

	askpass = `#!/bin/sh
echo >>"$HOME/asked"
case $1 in *code*) echo "$CODE" ;; *) printf '%s\n' "$LAB_PASSWORD" ;; esac
`
)

// A bench has the servers of all setups running.
type bench struct {
	setups map[string]setup
	words  map[string]string
	ports  map[string]int // by setup
}

// An outcome is what came of asking box for its account's name.
type outcome struct {
	user  string
	asked int
	said  string // ssh's complaints, or the receipt's notes
	shown string
}

func newBench(t *testing.T, setups map[string]setup) *bench {
	t.Helper()
	dir := strings.TrimSpace(lab.Root(t, `d=$(mktemp -d); chmod 755 "$d"; echo "$d"`)) // both sides see it
	near := lab.Env(t, "LAB_NEAR")
	b := &bench{setups: setups, ports: map[string]int{}, words: map[string]string{
		"DIR": dir, "LAB": lab.Env(t, "LAB"), "NEAR": near, "VM": localVM(t, near),
		"SEED": base32.StdEncoding.EncodeToString([]byte(codeSeed)),
	}}
	script := b.expand(prepareServer, "", "")
	for name, s := range setups {
		if b.ports[name] = lab.OpenSSH; s.sshd == "" {
			continue
		}
		b.ports[name] = firstPort + len(b.ports)
		file, program := b.expand("$DIR/$PORT", name, ""), "/usr/sbin/sshd"
		if strings.Contains(s.sshd, "#code") {
			program = "/run/sshd-code"
		}
		options := s.sshd + "\nPort $PORT\nHostKey $LAB/host_ed25519\nHostKey $LAB/host_rsa\nPidFile $DIR/$PORT.pid\n" +
			"UsePAM yes\nKbdInteractiveAuthentication no\nStrictModes no\n"
		if lab.Newer() {
			options += "PerSourcePenalties no\n"
		}
		require.NoError(t, os.WriteFile(file, []byte(b.expand(options, name, "")), 0o600))
		// sshd writes that file once it listens.
		script += fmt.Sprintf("%s -f %s -E %[2]s.log; until [ -s %[2]s.pid ]; do sleep 0.01; done\n", program, file)
	}
	t.Cleanup(func() { lab.Root(t, b.expand(tidyServer, "", "")) })
	lab.Root(t, script)
	return b
}

// expand fills in $DIR, $LAB, $NEAR, $SEED, the port $VM, and a setup's own $PORT and $HOME.
func (b *bench) expand(text, setup, home string) string {
	pairs := []string{"$PORT", strconv.Itoa(b.ports[setup]), "$HOME", home}
	for word, value := range b.words {
		pairs = append(pairs, "$"+word, value)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// localVM returns a loopback port that leads to the lab's server.
func localVM(t *testing.T, server string) (port string) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var relays sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		relays.Wait()
	})
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	relays.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if vm, err := new(net.Dialer).DialContext(t.Context(), "tcp", net.JoinHostPort(server, "22")); err == nil {
				relays.Go(func() { relay(client, vm) })
				relays.Go(func() { relay(vm, client) })
			}
		}
	})
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// home returns a person's home with the setup's config.
func (b *bench) home(t *testing.T, setup string) string {
	t.Helper()
	home, err := os.MkdirTemp(b.words["DIR"], "home") //nolint:usetesting // a test's own has its name in it, commas and all
	require.NoError(t, err)
	require.NoError(t, os.Mkdir(filepath.Join(home, ".ssh"), 0o700))
	config := b.expand("Host box\n"+b.setups[setup].config+defaults, setup, home)
	require.NoError(t, os.WriteFile(filepath.Join(home, ".ssh", "config"), []byte(config), 0o600))
	return home
}

func (b *bench) ssh(t *testing.T, home string) outcome {
	t.Helper()
	// The wrapper gives the config to the ssh of a ProxyCommand too. The shell writes
	// both programs, since a file that this process has open cannot be run.
	const script = `cd; mkdir bin; : >asked
		printf '#!/bin/sh\nexec %s -F ~/.ssh/config "$@"\n' "$(command -v ssh)" >bin/ssh
		printf %s "$1" >bin/askpass; chmod +x bin/*
		PATH=~/bin:$PATH SSH_ASKPASS=~/bin/askpass SSH_ASKPASS_REQUIRE=force ~/bin/ssh box id -un`
	var complaints strings.Builder
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script, "sh", askpass)
	cmd.Env, cmd.Stderr = append(os.Environ(), "HOME="+home, "CODE="+currentCode()), &complaints
	user, _ := cmd.Output() // a failure prints no name
	asked, err := os.ReadFile(filepath.Join(home, "asked"))
	require.NoError(t, err)
	return outcome{user: strings.TrimSpace(string(user)), asked: len(asked), said: complaints.String()}
}

func (b *bench) hostlink(t *testing.T, home string, allowTunnel bool) (outcome, error) {
	t.Helper()
	person, dir := &codeReader{password: lab.Env(t, "LAB_PASSWORD")}, t.TempDir()
	desk := intake.Desk{
		Home: t.TempDir(), UserHome: home, UserSetup: true, Keychain: noKeychain{}, SignInPrompter: person,
		AllowTunnel: allowTunnel, Policy: netpolicy.Policy{Resolver: noNames{}},
	}
	answers, err := desk.Collect(t.Context(), nil, intake.Flags{Server: one("box"), Reuse: true})
	if err != nil {
		return outcome{}, err
	}
	run, err := runner.Start(t.Context(), runner.Config{Answers: answers, Dir: dir})
	if err != nil {
		return outcome{}, err
	}
	raw, err := run.Tools().Call(t.Context(), "host_run", json.RawMessage(`{"command": "id -un"}`))
	require.NoError(t, run.Close())
	require.NoError(t, err)
	var result struct{ Stdout string }
	require.NoError(t, json.Unmarshal(raw, &result))
	record, err := receipt.Read(dir)
	require.NoError(t, err)
	return outcome{strings.TrimSpace(result.Stdout), person.asked, strings.Join(record.Hosts[0].Notes, " "), person.shown}, nil
}

type noNames struct{}

func (noNames) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
}

// A codeReader is a person with an authenticator app.
type codeReader struct {
	password string
	asked    int
	shown    string
}

func (p *codeReader) Tell(text string) { p.shown += text }

func (p *codeReader) Ask(_ context.Context, question intake.Question) (string, error) {
	if p.asked++; strings.Contains(question.Text, "code") {
		return currentCode(), nil
	}
	return p.password, nil
}

// currentCode is that of RFC 6238.
func currentCode() string {
	mac := hmac.New(sha1.New, []byte(codeSeed))
	mac.Write(binary.BigEndian.AppendUint64(nil, uint64(time.Now().Unix()/30)))
	sum := mac.Sum(nil)
	return fmt.Sprintf("%06d", binary.BigEndian.Uint32(sum[sum[len(sum)-1]&0xf:])&0x7fffffff%1_000_000)
}
