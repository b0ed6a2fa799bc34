package intake_test

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	sshhosts "golang.org/x/crypto/ssh/knownhosts"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/netpolicy"
)

// startAgent serves an ssh-agent that holds some other keys, and then the server's.
func (w *world) startAgent(others int) {
	w.Helper()
	keys := agent.NewKeyring()
	for range others {
		private, _ := newKey(w.T)
		require.NoError(w, keys.Add(agent.AddedKey{PrivateKey: private}))
	}
	private, err := ssh.ParseRawPrivateKey([]byte(w.key()))
	require.NoError(w, err)
	require.NoError(w, keys.Add(agent.AddedKey{PrivateKey: private}))
	listener := listenUnix(w.T)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { _ = agent.ServeAgent(keys, conn); _ = conn.Close() }()
		}
	}()
	w.env["SSH_AUTH_SOCK"] = listener.Addr().String()
}

func listenUnix(t *testing.T) net.Listener {
	t.Helper()
	dir, err := os.MkdirTemp("", "s") //nolint:usetesting // a socket's path must be short
	require.NoError(t, err)
	listener, err := net.Listen("unix", filepath.Join(dir, "s"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close(); _ = os.Remove(dir) })
	return listener
}

// hostBlock describes srv as an ssh config does, with its key and its host key.
func (w *world) hostBlock(alias string, srv *hosttest.Server) string {
	address := srv.Config().Address.WithDefaults()
	w.write(".ssh/"+alias+" key", srv.SignIn().Keys[0].PEM.Reveal())
	w.write(".ssh/"+alias+" hosts", sshhosts.Line(one(alias+".alias"), srv.HostKeys()[0]))
	return fmt.Sprintf(`Host %s
	HostName %s
	User %s
	Port %d
	IdentityFile "~/.ssh/%%n key"
	HostKeyAlias %[1]s.alias
	UserKnownHostsFile "~/.ssh/%[1]s hosts" ~/.ssh/absent
`, alias, srv.Addr().Addr(), address.User, address.Port)
}

func TestAliasAsSSHReadsIt(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	w.write(".ssh/more/box.conf", w.hostBlock("box", w.srv)+"Host Near\n\tHostName 127.0.0.1\n\tIdentityFile \"~/.ssh/box key\"\n")
	w.sshConfig("Include more/*.conf\nMatch final all\n\tServerAliveInterval 5\n")

	answer := w.collect(intake.Flags{Server: one("box")})
	info := w.connect(answer)
	assert.Equal(t, "box", answer.Typed)
	assert.Equal(t, w.srv.Addr().Addr(), info.IP)
	assert.Equal(t, knownhosts.UserFile, info.HostKey.Source)
	assert.Equal(t, "ssh set-up", info.Source)

	typed := w.collect(intake.Flags{Server: one("other@box:7")}).Link.Address
	assert.Equal(t, targethost.Address{User: "other", Host: info.IP.String(), Port: 7}, typed)

	near := w.collect(intake.Flags{Server: one("Near")}).Link
	near.Dial = func(context.Context, string, string) (net.Conn, error) { t.Error("dialled"); return nil, net.ErrClosed }
	_, err := targethost.Connect(t.Context(), near)
	require.ErrorIs(t, err, netpolicy.ErrAddressRefused, "the policy judges the real address")
}

func TestSetupIsReadOnlyWhenAsked(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	w.startAgent(0)
	w.write(".ssh/id_ed25519", w.key())
	w.write(".ssh/config", "this is no ssh config\n")
	_ = w.refusal(w.flags(), intake.ErrSignInMissing, "<sign_in server>")

	w.write(".ssh/known_hosts", sshhosts.Line(one(fmt.Sprintf("server.test:%d", w.srv.Addr().Port())), w.srv.HostKeys()[0]))
	answer := w.collect(intake.Flags{Server: one(w.server), Password: one("PASSWORD")})
	assert.Equal(t, knownhosts.UserFile, w.connect(answer).HostKey.Source)
}

func TestAgentAndDefaultKeys(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	w.desk.UserSetup = true
	w.env["SSH_AUTH_SOCK"] = filepath.Join(t.TempDir(), "stale")
	w.write(".ssh/id_rsa", "damaged")
	_ = w.refusal(w.flags(), intake.ErrSignInMissing, "<sign_in server>")
	w.write(".ssh/id_ed25519", w.key())
	assert.Equal(t, "key", w.connect(w.collect(w.flags())).Method)

	w.write(".ssh/id_ed25519", w.lockedKey())
	_ = w.refusal(w.flags(), intake.ErrSignInMissing, "id_ed25519 is locked")
	w.startAgent(1)
	assert.Equal(t, "ssh-agent", w.connect(w.collect(w.flags())).Method)

	w.env["OTHER"] = w.env["SSH_AUTH_SOCK"]
	w.sshConfig("IdentityAgent none\n")
	_ = w.refusal(w.flags(), intake.ErrSignInMissing, "locked")
	delete(w.env, "SSH_AUTH_SOCK")
	w.sshConfig("IdentityAgent $OTHER\n")
	assert.Equal(t, "ssh-agent", w.connect(w.collect(w.flags())).Method)
}

func TestPassphraseFindsItsDefaultKey(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	w.desk.UserSetup = true
	flags := w.flags()
	w.env["PHRASE"], flags.Passphrase = passphrase, one("PHRASE")
	w.write(".ssh/id_rsa", w.lockedWith("another one"))
	_ = w.refusal(flags, intake.ErrBadKey, "id_rsa: the passphrase does not unlock")
	w.write(".ssh/id_ed25519", w.lockedKey())
	assert.Equal(t, "key", w.connect(w.collect(flags)).Method)
}

func TestNamedKeyAloneIsOffered(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	w.desk.UserSetup = true
	w.startAgent(10)
	_, other := newKey(t)
	flags := w.flags()
	flags.Key = one(w.write("other", other))
	_, err := targethost.Connect(t.Context(), w.collect(flags).Link)
	require.ErrorIs(t, err, targethost.ErrSignInFailed)
	assert.Equal(t, 1, w.srv.Counts().SignIns)
}

func TestIdentityFilePicksFromTheAgent(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	w.startAgent(10)
	signer, err := ssh.ParsePrivateKey([]byte(w.key()))
	require.NoError(t, err)
	w.write(".ssh/vault.pub", string(ssh.MarshalAuthorizedKey(signer.PublicKey())))
	for only, keys := range map[string]int{"yes": 1, "no": 11} {
		w.sshConfig("IdentitiesOnly " + only + "\nIdentityFile ~/.ssh/vault.pub\n")
		answer, before := w.collect(w.flags()), w.srv.Counts().SignIns
		assert.Len(t, w.signIn(answer).AgentKeys, keys)
		assert.Equal(t, "ssh-agent", w.connect(answer).Method)
		assert.Equal(t, before+1, w.srv.Counts().SignIns, "the named key is offered first")
	}
}

func TestPersonIsAskedOnlyIfTheirKeysFail(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	w.desk.UserSetup = true
	w.write(".ssh/id_ed25519", w.key())
	w.expect(turn{intake.TopicHostKey, "yes"})
	assert.Equal(t, knownhosts.Person, w.connect(w.collect(intake.Flags{Server: one(w.server)})).HostKey.Source)

	_, other := newKey(t)
	w.write(".ssh/id_ed25519", other)
	w.expect(byPassword, turn{intake.TopicPassword, w.password}, noSudo, dontSave)
	assert.Equal(t, "password", w.connect(w.collect(w.flags())).Method)
}

func TestDirectConnectionIsTheTrial(t *testing.T) {
	box := hosttest.Serve(t, hosttest.Options{})
	w := newWorld(t, hosttest.Options{JumpTo: []*hosttest.Server{box}})
	w.sshConfig(w.hostBlock("gate", w.srv) + w.hostBlock("box", box) + "ProxyJump gate\n")
	flags := intake.Flags{Server: one("box"), Direct: true}
	connect := func() (methods string, err error) {
		link, err := w.collect(flags).Connect(t.Context())
		if err != nil {
			return "", err
		}
		defer link.Close()
		return link.Info().Jump.Method + ", " + link.Info().Method, nil
	}
	expect := func(want string, turns ...turn) {
		t.Helper()
		w.expect(turns...)
		methods, err := connect()
		require.NoError(t, err)
		assert.Equal(t, want, methods)
	}
	expect("key, key")
	assert.Equal(t, []int{1, 1}, []int{w.srv.Counts().SignIns, box.Counts().SignIns})

	w.env["WRONG"], flags.Password = "not the one", one("WRONG")
	_, err := connect()
	require.ErrorIs(t, err, targethost.ErrSignInFailed)
	assert.Equal(t, 2, box.Counts().SignIns, "a wrong password goes out once")

	_, other := newKey(t)
	gate := []turn{byPassword, {intake.TopicPassword, w.password}, dontSave}
	flags.Password = nil
	w.write(".ssh/gate key", other)
	expect("password, key", gate...)

	both := slices.Concat(gate, []turn{byPassword, {intake.TopicPassword, box.SignIn().Password.Reveal()}, noSudo, dontSave})
	w.write(".ssh/box key", other)
	expect("password, password", both...)
	w.write(".ssh/box key", "no key")
	expect("password, password", both...)
}

func TestJumpChain(t *testing.T) {
	box := hosttest.Serve(t, hosttest.Options{})
	inner := hosttest.Serve(t, hosttest.Options{JumpTo: []*hosttest.Server{box}})
	w := newWorld(t, hosttest.Options{JumpTo: []*hosttest.Server{inner}})
	blocks := w.hostBlock("box", box) + w.hostBlock("inner", inner) + w.hostBlock("outer", w.srv)
	w.env["PASSWORD"] = box.SignIn().Password.Reveal()
	flags := intake.Flags{Server: one("box"), Password: one("PASSWORD")}
	for _, jumps := range []string{
		"Host box\nProxyJump inner\nHost inner\nProxyJump outer\n",
		"Host box\nProxyJump outer,inner\nHost inner\nProxyCommand false\n",
	} {
		w.sshConfig(jumps + blocks)
		answer := w.collect(flags)
		info := w.connect(answer)
		assert.Equal(t, []netip.Addr{box.Addr().Addr(), inner.Addr().Addr(), w.srv.Addr().Addr()}, []netip.Addr{info.IP, info.Jump.IP, info.Jump.Jump.IP})
		assert.Empty(t, w.signIn(intake.Answer{Link: *answer.Link.Jump}).Password.Reveal(), "the target's password is not the jump host's")
	}

	assert.Len(t, w.createNightly(flags).Hosts[0].JumpKeys, 2)
	assert.Equal(t, w.pin, w.collect(nightly).Link.Jump.Jump.HostKeys.Pin)
	for _, changed := range []string{"Host box\nProxyJump outer,inner\nPort 9\n", "Host box\nProxyJump 10.9.9.9\n"} {
		w.sshConfig(changed + blocks)
		_ = w.refusal(nightly, intake.ErrBadAddress, "no longer leads")
	}
}

func TestJumpHostIsAskedAboutFirst(t *testing.T) {
	box := hosttest.Serve(t, hosttest.Options{})
	w := newWorld(t, hosttest.Options{JumpTo: []*hosttest.Server{box}})
	w.sshConfig(w.hostBlock("box", box) + "ProxyJump " + w.server + "\n")
	flags := intake.Flags{Server: one("box")}
	_ = w.refusal(flags, intake.ErrSignInMissing, "the jump host "+w.server)

	w.expect(turn{intake.TopicHostKey, "yes"}, byPassword, turn{intake.TopicPassword, w.password}, save)
	assert.Equal(t, knownhosts.Person, w.connect(w.collect(flags)).Jump.HostKey.Source)
	w.expect()
	assert.Equal(t, "keychain", w.connect(w.collect(flags)).Jump.Source)

	w.keychain[w.server] = `{"version":1,"data":{"password":"c3RhbGU="}}`
	before := w.srv.Counts().SignIns
	_ = w.refusal(flags, targethost.ErrSignInFailed, "refused")
	assert.Equal(t, before+1, w.srv.Counts().SignIns, "a stale password goes out once")
}

func TestScheduleKeepsTheJumpHostsSignIn(t *testing.T) {
	box := hosttest.Serve(t, hosttest.Options{})
	w := newWorld(t, hosttest.Options{JumpTo: []*hosttest.Server{box}})
	w.sshConfig(w.hostBlock("box", box) + "ProxyJump " + w.server + "\n")
	w.startAgent(0)
	flags := intake.Flags{Server: one("box")}
	_, err := w.desk.CreateSchedule(t.Context(), "nightly", nil, flags)
	require.ErrorIs(t, err, intake.ErrSignInMissing, "cron has no ssh-agent")

	w.expect(turn{intake.TopicHostKey, "yes"}, byPassword, turn{intake.TopicPassword, w.password}, turn{intake.TopicMethod, "my"}, noSudo)
	w.createNightly(flags)
	delete(w.env, "SSH_AUTH_SOCK")
	assert.Equal(t, "keychain", w.connect(w.collect(nightly)).Jump.Source)
}

func TestSetupsThatAreRefused(t *testing.T) {
	w := newComputer(t)
	for config, says := range map[string]string{
		"ProxyCommand nc %h %z\n":                    "unknown token",
		"Host a\nProxyJump b\nHost b\nProxyJump a\n": "circle",
		"NoSuchOption yes\n":                         "line 1",
		"RevokedHostKeys /x\n":                       "RevokedHostKeys",
		"HostName a_b!c\n":                           "HostName",
	} {
		w.sshConfig(config)
		_, err := w.desk.HostKeysOf(t.Context(), "a")
		require.ErrorContains(t, err, says)
	}
	_ = w.refusal(intake.Flags{Server: one("$USER@a")}, intake.ErrBadAddress, "shell")
}

func TestConfigWithNoSSHToReadIt(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	w.desk.UserSetup = true
	w.write(".ssh/config", "ServerAliveInterval 5\n")
	t.Setenv("PATH", "")
	flags := w.withPassword()
	w.connect(w.collect(flags))

	flags.Server = one("server.test")
	_ = w.refusal(flags, intake.ErrUnsupported, "no ssh program")
	flags.Server, flags.Fingerprint = one(w.server), nil
	_ = w.refusal(flags, intake.ErrUnsupported, "<fingerprint >")
}
