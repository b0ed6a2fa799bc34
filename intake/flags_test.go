package intake_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/manifest"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/netpolicy"
)

func TestFlagsAloneConnectToNothing(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	w.write("a=b/id", "\ufeff"+strings.ReplaceAll(w.key(), "\n", "\r\n"))
	flags := w.flags()
	flags.Key, flags.Workdir, flags.SudoPassword = one("~/a=b/id"), one("server=/srv"), one("PASSWORD")

	answer := w.collect(flags)
	assert.Zero(t, w.srv.Counts().Connections)
	assert.NoDirExists(t, w.desk.Home)
	assert.Equal(t, "server", answer.ID)
	assert.Equal(t, "/srv", answer.Link.Workdir)
	assert.Equal(t, w.password, w.signIn(answer).SudoPassword.Reveal())
	assert.Equal(t, "key file", w.connect(answer).Source)

	asJSON, err := json.Marshal(answer.Link.SignIn)
	require.NoError(t, err)
	printed := fmt.Sprintf("%v %+v %#v %s", answer, answer, answer, asJSON)
	assert.NotContains(t, printed, w.password)
	assert.NotContains(t, printed, "PRIVATE KEY")
}

func TestHostsFollowTheManifest(t *testing.T) {
	w := newComputer(t)
	w.env["A"], w.env["B"] = "first password\r", "second password"
	m := &manifest.Manifest{Hosts: []manifest.Host{{ID: "web", Required: true}, {ID: "spare"}, {ID: "db", Required: true}}}
	flags := intake.Flags{Server: []string{"db=b@db.test", "web= a@Web.test:2 "}, Password: []string{"web=A", "db=B"}}

	answers, err := w.desk.Collect(t.Context(), m, flags)
	require.NoError(t, err)
	require.Len(t, answers, 2)
	assert.Equal(t, "a@Web.test:2", answers[0].Typed)
	assert.Equal(t, targethost.Address{User: "a", Host: "web.test", Port: 2}, answers[0].Link.Address)
	assert.Equal(t, "first password", w.signIn(answers[0]).Password.Reveal())
	assert.Equal(t, "second password", w.signIn(answers[1]).Password.Reveal())
	assert.Equal(t, []string{"PATH=/bin"},
		answers.Environ([]string{"A=first password", "PATH=/bin", "COPY=second password", "B=second password", "SSH_AUTH_SOCK=/s"}))

	flags.Password = append(flags.Password, "spare=C")
	_, err = w.desk.Collect(t.Context(), m, flags)
	require.Contains(t, withRemedy(err), "<server spare>", "a sign-in for an optional host shows that it is meant")
	_, err = w.desk.Collect(t.Context(), m, intake.Flags{Server: one("other=box")})
	require.ErrorContains(t, err, "it has: web, spare, db")
}

func TestRefusalsNameTheFlagAndRepeatNoValue(t *testing.T) {
	const secret = "hunter2"
	w := newComputer(t)
	_, key := newKey(t)
	box, two := one("box.test"), []string{"a=a.test", "b=b.test"}
	var tooMany []string
	for i := range 257 {
		tooMany = append(tooMany, fmt.Sprintf("h%d=x", i))
	}
	for _, c := range []struct {
		flags intake.Flags
		code  error
		says  string
	}{
		{intake.Flags{}, intake.ErrBadArguments, "<server server>"},
		{intake.Flags{Server: box}, intake.ErrSignInMissing, "<sign_in server>"},
		{intake.Flags{Server: one("admin:" + secret + "@box")}, intake.ErrBadAddress, "password"},
		{intake.Flags{Server: []string{"a.test", "b.test"}}, intake.ErrBadArguments, "twice"},
		{intake.Flags{Server: one("web=")}, intake.ErrBadArguments, "empty"},
		{intake.Flags{Server: tooMany}, manifest.ErrBadManifest, "256"},
		{intake.Flags{Server: two, Password: one(secret)}, intake.ErrBadArguments, "ID=VALUE"},
		{intake.Flags{Server: box, Password: one(secret)}, intake.ErrBadArguments, "<password server>"},
		{intake.Flags{Server: box, Password: one(secret + "=" + secret)}, intake.ErrBadArguments, "no target host"},
		{intake.Flags{Server: box, Passphrase: one(secret)}, intake.ErrBadArguments, "<passphrase server>"},
		{intake.Flags{Server: box, SudoPassword: one(secret)}, intake.ErrBadArguments, "<sudo_password server>"},
		{intake.Flags{Server: box, Key: one(secret)}, intake.ErrBadKey, "cannot be read"},
		{intake.Flags{Server: box, Key: one("server=" + key)}, intake.ErrBadKey, "never the key itself"},
		{intake.Flags{Server: box, Key: one(w.desk.UserHome)}, intake.ErrBadKey, "cannot be read"},
		{intake.Flags{Server: box, Key: one(w.write("big", strings.Repeat("x", 2<<20)))}, intake.ErrBadKey, "1 MiB"},
		{intake.Flags{Server: box, Key: one(w.write("id.ppk", "PuTTY-User-Key-File-3: "+secret))}, intake.ErrBadKey, "id.ppk: this is a PuTTY key"},
		{intake.Flags{Server: box, Fingerprint: one(secret)}, intake.ErrBadArguments, "SHA256"},
		{intake.Flags{Settings: one(secret)}, intake.ErrBadSettings, "cannot be read"},
		{intake.Flags{Server: box, Networks: one("10.0.0.0/33")}, intake.ErrBadArguments, "<networks >"},
		{intake.Flags{Server: box, Schedule: "nightly"}, intake.ErrBadArguments, "--schedule"},
	} {
		err := w.refusal(c.flags, c.code, c.says)
		assert.NotContains(t, err.Error(), secret)
		assert.NotContains(t, err.Error(), "BEGIN")
	}
}

func TestLockedKey(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	flags := w.flags()
	flags.Key = one(w.write("id", w.lockedKey()))
	_ = w.refusal(flags, intake.ErrSignInMissing, "<passphrase server>")

	w.env["PHRASE"], flags.Passphrase = "wrong", one("PHRASE")
	answer := w.collect(flags) // unlocking is left to the link
	_, err := targethost.Connect(t.Context(), answer.Link)
	require.ErrorIs(t, err, intake.ErrBadKey)

	w.env["PHRASE"] = passphrase
	assert.Equal(t, "key", w.connect(w.collect(flags)).Method)
}

func TestCertificateBesideTheKey(t *testing.T) {
	w := newComputer(t)
	private, key := newKey(t)
	signer, err := ssh.NewSignerFromKey(private)
	require.NoError(t, err)
	cert := &ssh.Certificate{Key: signer.PublicKey(), CertType: ssh.UserCert, ValidPrincipals: one("admin")}
	require.NoError(t, cert.SignCert(rand.Reader, signer))
	line := ssh.MarshalAuthorizedKey(cert)
	w.write("id-cert.pub", string(line))
	flags := intake.Flags{Server: one("box.test"), Key: one(w.write("id", key))}
	assert.Equal(t, line, w.signIn(w.collect(flags)).Keys[0].Certificate)

	require.NoError(t, os.Rename(flags.Key[0]+"-cert.pub", filepath.Join(w.desk.UserHome, "elsewhere")))
	w.sshConfig("CertificateFile ~/elsewhere\n")
	assert.Equal(t, line, w.signIn(w.collect(flags)).Keys[0].Certificate)

	_, other := newKey(t)
	w.write("id", other)
	assert.Empty(t, w.signIn(w.collect(flags)).Keys[0].Certificate, "it certifies another key")
}

func TestLazyReadsTheKeyAtFirstUse(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	w.desk.Lazy = true
	answer, err := w.desk.Answer(t.Context(), "box", intake.Settings{Host: w.server, IdentityFile: "~/late", Fingerprint: w.pin})
	require.NoError(t, err)
	link, err := targethost.Connect(t.Context(), answer.Link)
	require.NoError(t, err)
	defer link.Close()

	_, err = link.Secrets(t.Context(), "box")
	require.ErrorIs(t, err, intake.ErrBadKey)
	w.write("late", w.key())
	status, err := link.Run(t.Context(), targethost.Command{Line: "exit 3"})
	require.NoError(t, err)
	assert.Equal(t, 3, status)
}

func TestNetworksOnlyNarrow(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	w.desk.Policy.Networks = []netip.Prefix{netip.MustParsePrefix("10.1.0.0/16")}
	flags := w.withPassword()
	flags.Networks = []string{"10.0.0.0/8", "10.1.2.3", "192.168.0.0/16"}
	assert.Equal(t, "[10.1.0.0/16 10.1.2.3/32]", fmt.Sprint(w.collect(flags).Link.Policy.Networks))

	flags.Networks = one("192.168.0.0/16")
	_ = w.refusal(flags, netpolicy.ErrAddressRefused, "10.1.0.0/16")
}

func TestHostedRefusesBeforeReadingAnything(t *testing.T) {
	desk := intake.Desk{Hosted: true, LookupEnv: func(string) (string, bool) { t.Error("a variable was read"); return "", false }}
	flags := intake.Flags{Server: one("box.test"), Password: one("P"), Settings: one("missing")}
	_, collect := desk.Collect(t.Context(), nil, flags)
	_, scheduled := desk.Collect(t.Context(), nil, intake.Flags{Schedule: "nightly"})
	_, create := desk.CreateSchedule(t.Context(), "nightly", nil, flags)
	_, save := desk.SaveSignIns(t.Context(), flags)
	_, answer := desk.Answer(t.Context(), "box", intake.Settings{Host: "box.test"})
	_, locate := desk.HostKeysOf(t.Context(), "box.test")
	for _, err := range []error{collect, scheduled, create, save, answer, locate} {
		require.ErrorIs(t, err, manifest.ErrHostedRun)
	}

	desk.Home = t.TempDir()
	answers, err := desk.Collect(t.Context(), &manifest.Manifest{}, intake.Flags{})
	require.NoError(t, err, "an agent with no target host may run anywhere")
	assert.Empty(t, answers)
}
