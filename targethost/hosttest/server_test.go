//go:build unix

package hosttest_test

import (
	"bufio"
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

const patience, tick = 20 * time.Second, 2 * time.Millisecond

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var start = hosttest.Serve

func clientConfig(t *testing.T, srv *hosttest.Server) *ssh.ClientConfig {
	t.Helper()
	signer, err := ssh.ParsePrivateKey([]byte(srv.SignIn().Keys[0].PEM.Reveal()))
	require.NoError(t, err)
	return &ssh.ClientConfig{
		User:            srv.Config().Address.User,
		Auth:            []ssh.AuthMethod{ssh.PublicKeys(signer)},
		HostKeyCallback: ssh.FixedHostKey(srv.HostKeys()[0]),
	}
}

func dial(t *testing.T, srv *hosttest.Server) net.Conn {
	t.Helper()
	conn, err := srv.DialContext(t.Context(), "tcp", srv.Addr().String())
	require.NoError(t, err)
	require.NoError(t, conn.SetDeadline(time.Now().Add(patience)))
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func handshake(conn net.Conn, config *ssh.ClientConfig) (*ssh.Client, error) {
	c, channels, requests, err := ssh.NewClientConn(conn, "", config)
	if err != nil {
		return nil, err
	}
	return ssh.NewClient(c, channels, requests), nil
}

// connect uses the plain SSH library, so that the server is tested apart from the link.
func connect(t *testing.T, srv *hosttest.Server) *ssh.Client {
	t.Helper()
	client, err := handshake(dial(t, srv), clientConfig(t, srv))
	require.NoError(t, err)
	return client
}

func newSession(t *testing.T, client *ssh.Client) *ssh.Session {
	t.Helper()
	session, err := client.NewSession()
	require.NoError(t, err)
	return session
}

// firstLine starts command and returns once it has printed a line.
func firstLine(t *testing.T, session *ssh.Session, command string) string {
	t.Helper()
	stdout, err := session.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, session.Start(command))
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(line)
}

func awaitFile(t *testing.T, srv *hosttest.Server, name string) {
	t.Helper()
	require.Eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(srv.Dir(), name))
		return err == nil
	}, patience, tick)
}

func TestOnlyTheGeneratedSignInGetsIn(t *testing.T) {
	srv, other := start(t, hosttest.Options{}), start(t, hosttest.Options{})
	for name, c := range map[string]struct {
		user string
		auth ssh.AuthMethod
		ok   bool
	}{
		"key":            {"tester", clientConfig(t, srv).Auth[0], true},
		"password":       {"tester", ssh.Password(srv.SignIn().Password.Reveal()), true},
		"other key":      {"tester", clientConfig(t, other).Auth[0], false},
		"other password": {"tester", ssh.Password(other.SignIn().Password.Reveal()), false},
		"empty password": {"tester", ssh.Password(""), false},
		"other account":  {"root", clientConfig(t, srv).Auth[0], false},
	} {
		config := clientConfig(t, srv)
		config.User, config.Auth = c.user, []ssh.AuthMethod{c.auth}
		_, err := handshake(dial(t, srv), config)
		assert.Equal(t, c.ok, err == nil, "%s: %v", name, err)
	}
	assert.Equal(t, hosttest.Counts{Connections: 6, SignIns: 6, Passwords: 1, WrongPasswords: 2}, srv.Counts())
}

func TestPromptsAreTheOnlyWayInAndTheBannerComesFirst(t *testing.T) {
	srv := start(t, hosttest.Options{Banner: "Keep out", Version: "Odd_1", Prompts: []string{"Password: ", "Again: "}})
	var seen []string
	config := clientConfig(t, srv)
	config.BannerCallback = func(banner string) error { seen = append(seen, banner); return nil }
	config.Auth = append(config.Auth, ssh.KeyboardInteractive(func(_, _ string, prompts []string, _ []bool) ([]string, error) {
		seen = append(seen, prompts...)
		return []string{srv.SignIn().Password.Reveal()}, nil
	}))
	client, err := handshake(dial(t, srv), config)
	require.NoError(t, err)
	assert.Equal(t, []string{"Keep out", "Password: ", "Again: "}, seen)
	assert.Equal(t, "SSH-2.0-Odd_1", string(client.ServerVersion()))
	assert.Equal(t, hosttest.Counts{Connections: 1, SignIns: 1, Passwords: 2}, srv.Counts())
}

func TestHostKeysOfEachTypeCanChange(t *testing.T) {
	srv := start(t, hosttest.Options{HostKeyTypes: []string{ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoRSA}})
	config := clientConfig(t, srv)
	for i, algorithm := range []string{ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoRSASHA512} {
		config.HostKeyAlgorithms, config.HostKeyCallback = []string{algorithm}, ssh.FixedHostKey(srv.HostKeys()[i])
		_, err := handshake(dial(t, srv), config)
		require.NoError(t, err)
	}
	require.NoError(t, srv.ChangeHostKeys())
	_, err := handshake(dial(t, srv), config)
	require.ErrorContains(t, err, "host key mismatch")
}

func TestStartRefusesWhatItCannotServe(t *testing.T) {
	_, err := hosttest.Start(hosttest.Options{HostKeyTypes: []string{"ssh-dss"}})
	require.ErrorContains(t, err, `no host key of type "ssh-dss"`)
	_, err = hosttest.Start(hosttest.Options{SFTPOnly: true, NoSFTP: true})
	require.ErrorContains(t, err, "contradicts")
	t.Setenv("PATH", t.TempDir())
	_, err = hosttest.Start(hosttest.Options{})
	require.ErrorContains(t, err, "needs a POSIX shell")
}

func TestItsResolverAndDialerKnowOneServer(t *testing.T) {
	srv, other := start(t, hosttest.Options{Name: "a.test"}), start(t, hosttest.Options{Name: "b.test"})
	ip, err := srv.Config().Policy.Resolve(t.Context(), "A.test")
	require.NoError(t, err)
	assert.Equal(t, srv.Addr().Addr(), ip)
	assert.True(t, ip.IsPrivate())

	_, err = srv.LookupNetIP(t.Context(), "ip", "b.test")
	require.ErrorContains(t, err, "no such host")
	_, err = srv.DialContext(t.Context(), "tcp", other.Addr().String())
	require.ErrorContains(t, err, "not the embedded server")
}

func TestConnectionsAreLimitedDroppedAndFrozen(t *testing.T) {
	srv := start(t, hosttest.Options{MaxConnections: 1})
	client := connect(t, srv)
	_, err := handshake(dial(t, srv), clientConfig(t, srv))
	require.Error(t, err)
	_, _, err = client.SendRequest("keepalive@openssh.com", true, nil)
	require.NoError(t, err)

	srv.DropConnections()
	require.ErrorIs(t, client.Wait(), io.EOF)

	conn := dial(t, srv)
	client, err = handshake(conn, clientConfig(t, srv))
	require.NoError(t, err)
	srv.FreezeConnections()
	require.NoError(t, conn.SetReadDeadline(time.Now().Add(100*time.Millisecond)))
	_, _, err = client.SendRequest("keepalive@openssh.com", true, nil)
	require.Error(t, err)
	require.ErrorIs(t, client.Wait(), os.ErrDeadlineExceeded)
	assert.Equal(t, 1, srv.Counts().Keepalives)
}

func TestEachStageCanStall(t *testing.T) {
	for stage, want := range map[hosttest.Stage]hosttest.Counts{
		hosttest.Greeting:    {Connections: 1},
		hosttest.KeyExchange: {Connections: 1},
		hosttest.SignIn:      {Connections: 1, SignIns: 1},
		hosttest.ChannelOpen: {Connections: 1, SignIns: 1, Channels: 1},
		hosttest.Request:     {Connections: 1, SignIns: 1, Channels: 1, SFTP: 1},
		hosttest.SFTPStart:   {Connections: 1, SignIns: 1, Channels: 1, SFTP: 1},
		hosttest.SFTPRead:    {Connections: 1, SignIns: 1, Channels: 1, SFTP: 1},
	} {
		srv := start(t, hosttest.Options{StallAt: stage})
		require.NoError(t, os.WriteFile(filepath.Join(srv.Dir(), "f"), []byte("content"), 0o600))
		conn, config := dial(t, srv), clientConfig(t, srv)
		ctx, done := context.WithCancelCause(t.Context())
		go func() {
			client, err := handshake(conn, config)
			if err == nil {
				_, err = download(client, "f")
			}
			done(err)
		}()
		require.Eventually(t, func() bool { return srv.Counts() == want }, patience, tick, "stage %d", stage)
		assert.Never(t, func() bool { return ctx.Err() != nil }, 50*time.Millisecond, tick, "stage %d", stage)
		require.NoError(t, srv.Close())
		<-ctx.Done()
		assert.NotErrorIs(t, context.Cause(ctx), context.Canceled, "stage %d", stage)
	}
}
