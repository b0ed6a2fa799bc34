package intake_test

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/youmark/pkcs8"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/netpolicy"
)

const passphrase = "open sesame"

// A world is a person's computer, and a server that they can reach.
type world struct {
	*testing.T
	desk     intake.Desk
	env      map[string]string
	keychain mapKeychain

	srv                   *hosttest.Server
	server, pin, password string
}

// newComputer returns a world with no server.
func newComputer(t *testing.T) *world {
	t.Helper()
	w := &world{T: t, env: map[string]string{}, keychain: mapKeychain{}}
	w.desk = intake.Desk{
		Home: filepath.Join(t.TempDir(), "hostlink"), UserHome: t.TempDir(), Keychain: w.keychain,
		LookupEnv: func(name string) (string, bool) { value, ok := w.env[name]; return value, ok },
	}
	return w
}

func newWorld(t *testing.T, options hosttest.Options) *world {
	t.Helper()
	w := newComputer(t)
	w.srv = hosttest.Serve(t, options)
	w.server, w.pin = w.srv.Config().Address.WithDefaults().String(), w.srv.Config().HostKeys.Pin
	w.password = w.srv.SignIn().Password.Reveal()
	w.env["PASSWORD"] = w.password
	w.desk.Policy, w.desk.Dial = netpolicy.Policy{Resolver: w.srv}, w.srv.DialContext
	return w
}

// write puts a file under the user's home.
func (w *world) write(name, content string) string {
	w.Helper()
	path := filepath.Join(w.desk.UserHome, name)
	require.NoError(w, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(w, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (w *world) sshConfig(content string) {
	w.Helper()
	need(w.T, "ssh")
	w.desk.UserSetup = true
	w.write(".ssh/config", content)
}

func (w *world) key() string { return w.srv.SignIn().Keys[0].PEM.Reveal() }

// lockedKey uses PKCS#8, which unlocks far faster than OpenSSH's own format.
func (w *world) lockedKey() string { return w.lockedWith(passphrase) }

func (w *world) lockedWith(passphrase string) string {
	w.Helper()
	private, err := ssh.ParseRawPrivateKey([]byte(w.key()))
	require.NoError(w, err)
	der, err := pkcs8.MarshalPrivateKey(*private.(*ed25519.PrivateKey), []byte(passphrase), nil)
	require.NoError(w, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: der}))
}

// flags names the server and pins its key.
func (w *world) flags() intake.Flags {
	return intake.Flags{Server: one(w.server), Fingerprint: one(w.pin)}
}

func (w *world) withPassword() intake.Flags {
	flags := w.flags()
	flags.Password = one("PASSWORD")
	return flags
}

func (w *world) collect(flags intake.Flags) intake.Answer {
	w.Helper()
	answers, err := w.desk.Collect(w.Context(), nil, flags)
	require.NoError(w, err)
	require.Len(w, answers, 1)
	return answers[0]
}

func (w *world) refusal(flags intake.Flags, code error, says string) error {
	w.Helper()
	_, err := w.desk.Collect(w.Context(), nil, flags)
	require.ErrorIs(w, err, code)
	require.Contains(w, withRemedy(err), says)
	return err
}

// withRemedy returns err's text, and then "<remedy subject>".
func withRemedy(err error) string {
	remedy, subject := fault.From(err).Suggestion()
	return fmt.Sprintf("%v <%s %s>", err, remedy, subject)
}

func (w *world) connect(answer intake.Answer) targethost.Info {
	w.Helper()
	link, err := targethost.Connect(w.Context(), answer.Link)
	require.NoError(w, err)
	defer link.Close()
	return link.Info()
}

func (w *world) signIn(answer intake.Answer) targethost.SignIn {
	w.Helper()
	signIn, err := answer.Link.SignIn.Load(w.Context())
	require.NoError(w, err)
	return signIn
}

// stored returns the content of all of hostlink's own files.
func (w *world) stored() (all string) {
	w.Helper()
	home := os.DirFS(w.desk.Home)
	require.NoError(w, fs.WalkDir(home, ".", func(path string, _ fs.DirEntry, err error) error {
		data, _ := fs.ReadFile(home, path)
		all += string(data)
		return err
	}))
	return all
}

// A turn is a question that a person expects, and their reply.
type turn struct {
	topic intake.Topic
	reply string
}

type person struct {
	t     *testing.T
	turns []turn
	asked []intake.Question
	told  string
}

// expect seats a person who must be asked exactly these questions.
func (w *world) expect(turns ...turn) *person {
	p := &person{t: w.T, turns: turns}
	w.desk.Prompter = p
	w.Cleanup(func() { assert.Empty(w, p.turns, "questions that never came") })
	return p
}

func (p *person) Tell(text string) { p.told += text + "\n" }

func (p *person) Ask(_ context.Context, question intake.Question) (string, error) {
	if len(p.turns) == 0 || p.turns[0].topic != question.Topic {
		p.t.Errorf("unexpected question %q after %q", question.Text, p.told)
		return "", context.Canceled
	}
	reply := p.turns[0].reply
	p.turns, p.asked = p.turns[1:], append(p.asked, question)
	return reply, nil
}

type mapKeychain map[string]string

func (k mapKeychain) Get(_ context.Context, name string) (string, error) {
	if secret, ok := k[name]; ok {
		return secret, nil
	}
	return "", intake.ErrNotFound
}

func (k mapKeychain) Set(_ context.Context, name, secret string) error {
	k[name] = secret
	return nil
}

func (k mapKeychain) Delete(ctx context.Context, name string) error {
	_, err := k.Get(ctx, name)
	delete(k, name)
	return err
}

type noKeychain struct{}

func (noKeychain) Get(context.Context, string) (string, error) {
	return "", intake.ErrKeychainUnavailable
}
func (noKeychain) Set(context.Context, string, string) error { return intake.ErrKeychainUnavailable }
func (noKeychain) Delete(context.Context, string) error      { return intake.ErrKeychainUnavailable }

func one(value string) []string { return []string{value} }

func need(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not installed", program)
		}
	}
}

func newKey(t *testing.T) (ed25519.PrivateKey, string) {
	t.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	require.NoError(t, err)
	return private, string(pem.EncodeToMemory(block))
}
