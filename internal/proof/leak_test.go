//go:build linux

package proof_test

import (
	"crypto/ed25519"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

func TestNoSecretLeaks(t *testing.T) {
	t.Parallel()
	const agents = 4 // they spend much of their time in pauses
	var all sync.WaitGroup
	defer all.Wait()
	for n := range uint64(agents) {
		all.Go(func() {
			t.Run(fmt.Sprintf("seed %d agent %d", *seed, n), func(t *testing.T) {
				a := newAgent(t, n, true)
				a.leaked = func(place, found, text string) {
					t.Fatalf("after %d calls, %s holds %q, from %s as %s:\n%.3000q", a.made, place, found, a.move, a.form, strings.ReplaceAll(text, filler, ""))
				}
				a.playEach()
				for a.made < *calls/agents {
					a.play(a.deck[a.rand.IntN(len(a.deck))])
				}
				a.finish()
				for _, tool := range a.run.Tools().Definitions() {
					assert.Positive(t, a.succeeded[tool.Name], tool.Name)
				}
				t.Logf("%d calls, of which these succeeded: %v", a.made, a.succeeded)
			})
		})
	}
}

// The same agent, in a run that was not told the secrets, must meet them by every
// move and in every place. If it did not, the test above could not fail there.
func TestTheLeakTestFailsWithoutMasking(t *testing.T) {
	t.Parallel()
	a := newAgent(t, 0, false)
	missing := map[string]bool{
		"a result": true, "an error": true, "joined pages": true, "the kept output": true, "the process list": true,
		"scratch": true, "journal": true, "host-web.log": true, "host-files.log": true, "host-web-shell-1.log": true,
	}
	for _, m := range moves() {
		missing[m.name] = true
	}
	a.leaked = func(place, _, _ string) {
		delete(missing, place)
		delete(missing, a.move)
	}
	a.job("sleep 600; : " + a.secrets[0])
	for round := 0; len(missing) > 0 && round < 100; round++ {
		a.playEach()
		a.searchRun()
	}
	assert.Empty(t, missing)
}

// An agent makes random calls in a run with two hosts: web, which has a shell,
// and files, which has only SFTP. It searches all that it is sent.
type agent struct {
	t       *testing.T
	rand    *rand.Rand
	run     *runner.Run
	servers map[string]*hosttest.Server
	secrets []string
	oracle  oracle
	leaked  func(place, found, text string)

	deck       []move // each as often as its weight
	move, form string // of the moment
	shell      string
	made       int
	succeeded  map[string]int
}

func newAgent(t *testing.T, stream uint64, masking bool) *agent {
	t.Helper()
	a := &agent{t: t, rand: rand.New(rand.NewPCG(*seed, stream)), oracle: oracle{}, succeeded: map[string]int{}}
	web, files := serve(t, hosttest.Options{}), serve(t, hosttest.Options{SFTPOnly: true})
	a.servers = map[string]*hosttest.Server{"web": web, "files": files}
	for _, m := range moves() {
		a.deck = append(a.deck, slices.Repeat([]move{m}, m.weight)...)
	}

	signIn, link := web.SignIn(), web.Config()
	sudo, database := a.word(12)+` '"$&<\+`+a.word(12), a.word(10)+"/%="+a.word(10)
	a.secrets = []string{signIn.Password.Value, sudo, database}
	for _, secret := range a.secrets {
		a.oracle.learn(secret)
	}
	if masking {
		key := signIn.Keys[0].PEM.Value
		a.secrets = append(a.secrets, key)
		a.oracle.learn(privatePart(t, key))
		signIn.SudoPassword.Value = sudo
	} else {
		signIn.Password.Value, database = "", "another value"
	}
	link.SignIn = signIn
	a.run = start(t, runner.Config{
		Dir: t.TempDir(), Answers: intake.Answers{{ID: "web", Link: link}, {ID: "files", Link: files.Config()}},
		StandIns: []tools.StandIn{{Secret: mask.Secret{Name: "db", Value: database}, Hosts: []string{"web", "files"}}},
	})
	return a
}

// privatePart returns the digits of a key file that must stay unknown.
func privatePart(t *testing.T, pem string) string {
	t.Helper()
	key, err := ssh.ParseRawPrivateKey([]byte(pem))
	require.NoError(t, err)
	private := string(key.(*ed25519.PrivateKey).Seed())
	for skip := range 3 {
		if digits := inBase64(private[skip : skip+30]); strings.Contains(strings.ReplaceAll(pem, "\n", ""), digits) {
			return digits
		}
	}
	require.FailNow(t, "the key's file does not hold the key")
	return ""
}

func (a *agent) word(length int) string {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	word := make([]byte, length)
	for i := range word {
		word[i] = letters[a.rand.IntN(len(letters))]
	}
	return string(word)
}

func pick[T any](a *agent, choices ...T) T { return choices[a.rand.IntN(len(choices))] }

func (a *agent) play(m move) {
	a.move = m.name
	m.play(a)
}

func (a *agent) playEach() {
	for _, m := range moves() {
		a.play(m)
	}
}

func (a *agent) search(place, text string) {
	if found := a.oracle.find(text); found != "" {
		a.leaked(place, found, text)
	}
}

func (a *agent) try(tool string, arguments args) reply {
	r := call(a.t.Context(), a.run, tool, arguments)
	a.made++
	if r.err != nil {
		a.search("an error", fmt.Sprintf("%s\n%v\n%#v", r.failure.Message, r.err, r.err))
		return r
	}
	a.succeeded[tool]++
	a.search("a result", string(r.raw))
	return r
}

func (a *agent) call(tool string, arguments args) reply {
	r := a.try(tool, arguments)
	require.NoError(a.t, r.err, "%s, in %s as %s", tool, a.move, a.form)
	return r
}

func (a *agent) searchFile(place, path string) {
	data, _ := os.ReadFile(path) // a process or its file may have gone
	a.search(place, string(data))
}

func (a *agent) searchProcesses() {
	processes := processesOf(a.servers["web"])
	require.NotEmpty(a.t, processes)
	for _, process := range processes {
		a.searchFile("the process list", process+"/cmdline")
	}
	a.search("the runner's environment", strings.Join(slices.Concat(os.Args, os.Environ()), "\n"))
}

// searchFolder searches names and content. It calls a file by its name if place is "".
func (a *agent) searchFolder(place, dir string) {
	require.NoError(a.t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && place == "" {
			a.searchFile(entry.Name(), path)
		} else if err == nil {
			a.searchFile(place, path)
		}
		a.search("a file's name", path)
		return err
	}))
}

func (a *agent) searchRun() {
	a.move, a.form = "some move", "some form"
	for _, open := range linksInto("/proc/self/fd/*", filepath.Join(a.run.Dir(), ".output")) {
		a.searchFile("the kept output", open)
	}
	a.searchFolder("", a.run.Dir())
}

// finish searches the run's folder as a kill would leave it, and then as Close does.
func (a *agent) finish() {
	a.searchRun()
	require.NoError(a.t, a.run.Close())
	a.searchRun()

	_, err := receipt.Verify(a.run.Dir(), nil)
	require.NoError(a.t, err)
	logged := 0
	for _, id := range []string{"", "web", "files"} {
		logged += len(logOf(a.t, a.run.Dir(), id))
	}
	assert.Equal(a.t, a.made, logged, "each call has one line")
}

func logOf(t *testing.T, dir, host string) (log []receipt.Call) {
	t.Helper()
	for line, err := range receipt.Calls(dir, host) {
		require.NoError(t, err)
		log = append(log, line)
	}
	return log
}
