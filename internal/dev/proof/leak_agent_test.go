//go:build linux

package proof_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// An agent makes random calls in a run with two hosts: web, which has a shell,
// and files, which has only SFTP. It searches all that it is sent.
type agent struct {
	t         *testing.T
	rand      *rand.Rand
	run       *runner.Run
	web       site
	homes     map[string]string // by host
	database  string            // the stand-in's value
	secrets   []string          // what the servers print
	passwords []string          // those of them that are no keys
	weak      string            // the sudo password of files
	found     []string          // secrets of the server's own, if the run is to find them
	oracle    oracle
	leaked    func(place, found, text string)

	deck       []move // each as often as its weight
	move, form string // of the moment
	sudo       bool   // the move's calls to web use it
	shell      string
	made       int
	succeeded  map[string]int
}

const weakPassword = "raspberry"

func newAgent(t *testing.T, web site, stream uint64) *agent {
	t.Helper()
	a := &agent{t: t, rand: rand.New(rand.NewPCG(*seed, stream)), web: web, oracle: oracle{}, succeeded: map[string]int{}}
	for _, m := range moves() {
		a.deck = append(a.deck, slices.Repeat([]move{m}, m.weight)...)
	}
	files := serve(t, hosttest.Options{SFTPOnly: true})
	a.homes = map[string]string{"web": web.home, "files": files.Dir()}
	a.database = a.word(10) + `/%='\` + a.word(10)
	if web.lockKey {
		lock(t, &a.web.signIn.Keys[0], web.key, a.word(10)+" "+a.word(10))
	}
	web.link.SignIn = a.web.signIn
	filesLink, filesSignIn := files.Config(), files.SignIn()
	filesSignIn.SudoPassword = mask.NewSecret("", weakPassword)
	filesLink.SignIn = filesSignIn
	a.run = start(t, runner.Config{
		MaskFound: web.maskFound, Record: receipt.KeepAll,
		Dir: t.TempDir(), Answers: intake.Answers{{ID: "web", Link: web.link}, {ID: "files", Link: filesLink}},
		Tools:    append(tools.All(), careless),
		StandIns: []tools.StandIn{{Secret: mask.NewSecret("db", a.database), Hosts: []string{"web", "files"}}},
	})
	return a
}

// learn has the servers print secret, and the oracle look for its private part.
func (a *agent) learn(secret, private string) {
	a.secrets = append(a.secrets, secret)
	if secret == private {
		a.passwords = append(a.passwords, secret)
	}
	a.oracle.learn(private)
}

func (a *agent) learnTheRunsSecrets() {
	a.weak = weakPassword
	a.oracle.learn(a.weak)
	for len(a.found) < 8 && a.web.maskFound {
		a.found = append(a.found, a.word(9)+"7-"+a.word(9))
		a.oracle.learn(a.found[len(a.found)-1])
	}
	signIn := a.web.signIn
	for _, secret := range []string{signIn.SudoPassword.Reveal(), signIn.Password.Reveal(), signIn.Keys[0].Passphrase.Reveal(), a.web.answer, a.database} {
		if secret != "" {
			a.learn(secret, secret)
		}
	}
	for _, file := range append(copiesOf(a.t, a.web.key), signIn.Keys[0].PEM.Reveal()) {
		a.learn(file, privatePart(a.t, file, a.web.key))
	}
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

func (a *agent) play(m move, sudo bool) {
	a.move, a.sudo = m.title(sudo), sudo
	m.play(a)
}

// playEach plays each wanted move, and again under sudo if the site has it.
func (a *agent) playEach(wanted func(title string) bool) {
	for _, m := range moves() {
		for _, sudo := range slices.Compact([]bool{false, a.web.hasSudo}) {
			if wanted(m.title(sudo)) {
				a.play(m, sudo)
			}
		}
	}
}

func anyMove(string) bool { return true }

func (a *agent) search(place, text string) {
	if found := a.oracle.find(text); found != "" {
		a.leaked(place, found, text)
	}
}

func (a *agent) try(tool string, arguments args) reply {
	if a.sudo && arguments["host"] == "web" && !strings.HasPrefix(tool, "host_shell") {
		arguments["sudo"] = true
	}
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
	data, _ := os.ReadFile(path) // it may have gone
	a.search(place, string(data))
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
	a.searchProcesses()
	require.NoError(a.t, a.run.Close())
	a.searchRun()
	a.searchConsole()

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
