package gateway

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

func TestStoreOfVersion1Opens(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/v1")))
	require.NoError(t, os.Chmod(filepath.Join(dir, "gateway.db.key"), 0o600))
	g, err := Open(t.Context(), Config{Dir: dir})
	require.NoError(t, err)
	defer g.Close()

	host := g.hosts["shop/live/web"].record()
	assert.Equal(t, "deploy@web.test:22", host.Address)
	signIn, err := g.unsealSignIn(host)
	require.NoError(t, err)
	assert.Equal(t, "golden password", signIn.Password)
	host.Address = "deploy@elsewhere.test:22"
	_, err = g.unsealSignIn(host)
	require.Error(t, err, "a sign-in is sealed to its address")

	secrets, err := list(g.db, secretRecords, "shop/live/")
	require.NoError(t, err)
	standIn, err := g.standIn(secrets[0])
	require.NoError(t, err)
	assert.Equal(t, []string{"golden secret", "web"}, []string{standIn.Secret.Reveal(), standIn.Hosts[0]})

	for _, r := range g.runs {
		assert.Equal(t, receipt.Complete, r.record().State)
		assert.Equal(t, approval.AskWrite, r.record().Settings.Ask)
	}
	assert.Len(t, g.runs, 1)
	holder := g.keyring.find(&http.Request{Header: http.Header{"Authorization": {"Bearer golden"}}})
	require.NotNil(t, holder)
	assert.Equal(t, api.Token{Name: "ann", Role: api.Member, Workspace: "shop", Person: true, Scopes: []observe.Scope{"read"}}, holder.token)
}

func TestStoreOfVersion2Opens(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/v2")))
	require.NoError(t, os.Chmod(filepath.Join(dir, "gateway.db.key"), 0o600))
	g, err := Open(t.Context(), Config{Dir: dir})
	require.NoError(t, err)
	defer g.Close()

	config, err := g.linkConfig(g.hosts["default/test/router"].record())
	require.NoError(t, err)
	assert.Equal(t, targethost.ShellRaw, config.Shell)
}

func TestNewerStoreIsRefused(t *testing.T) {
	g := openBare(t)
	require.NoError(t, put(g.db, "gateway", "version", storeVersion+1))
	require.NoError(t, g.Close())
	_, err := Open(t.Context(), g.config)
	require.ErrorIs(t, err, fault.NewerFormat)
	assert.ErrorContains(t, err, "the gateway's store has version 3")
}

func TestALockedKeyIsUnlockedOnceAndMaskedInBothForms(t *testing.T) {
	_, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	block, err := ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("open sesame"))
	require.NoError(t, err)
	g, host := openBare(t), hostRecord{}
	require.NoError(t, g.sealSignIn(&host, api.SignIn{Key: mask.NewSecret("", string(pem.EncodeToMemory(block))), Passphrase: mask.NewSecret("", "open sesame"), SudoPassword: mask.NewSecret("", "sudo word")}))
	saved, err := g.unsealSignIn(host)
	require.NoError(t, err)
	anew := saved
	anew.Unlocked = ""
	assert.Equal(t, anew.signIn().Secrets("web"), saved.signIn().Secrets("web"))

	saved.Passphrase = "of no use"
	der, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	assert.NotEmpty(t, mask.New(saved.signIn().Secrets("web")...).Find(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})))
}

func TestConnectionsPastTheLimitAreDropped(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ConnState = limitConnections(1)
	server.Start()
	defer server.Close()
	answered := func() bool {
		conn, err := net.Dial("tcp", server.Listener.Addr().String())
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		_, _ = io.WriteString(conn, "GET / HTTP/1.1\r\nHost: x\r\n\r\n") // it may be closed already
		_, err = conn.Read(make([]byte, 1))
		return err == nil
	}
	assert.True(t, answered())
	assert.False(t, answered())
}

func FuzzReadJSON(f *testing.F) {
	f.Add(`{"name":"web","sign_in":{"password":"x"}} `)
	f.Add("\xff\xfe{\x00}\x00")
	f.Fuzz(func(t *testing.T, body string) {
		var host api.NewHost
		if err := readJSON(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), &host); err != nil {
			assert.Contains(t, []string{"bad_arguments", "too_large"}, fault.From(err).Code())
		}
	})
}
