package undo_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/internal/dev/seeded"
	"github.com/hostlink-sdk/hostlink/internal/dev/testkit"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
	"github.com/hostlink-sdk/hostlink/targethost/undo"
)

func TestMain(m *testing.M) { seeded.Main(m) }

type object = map[string]any

// A site is a folder on a server, in which runs work.
type site struct {
	t    *testing.T
	dir  string
	link targethost.Config
	// supplied, unless nil, takes the place of link.
	supplied tools.Link
}

func newSite(t *testing.T, server *hosttest.Server, files map[string]string) site {
	t.Helper()
	s := site{t: t, dir: t.TempDir(), link: server.Config()}
	s.link.Workdir = s.dir
	for name, content := range files {
		s.place(name, content)
	}
	return s
}

func (s site) place(name, content string) {
	require.NoError(s.t, os.MkdirAll(filepath.Dir(filepath.Join(s.dir, name)), 0o755))
	require.NoError(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o640))
}

// files returns the mode and the content of each.
func (s site) files() map[string]string {
	files := map[string]string{}
	require.NoError(s.t, fs.WalkDir(os.DirFS(s.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[name] = fmt.Sprintf("%o %s", must(entry.Info()).Mode(), must(os.ReadFile(filepath.Join(s.dir, name))))
		}
		return err
	}))
	return files
}

func (s site) start(config runner.Config) *runner.Run {
	config.Answers, config.Dir = intake.Answers{{ID: "web", Link: s.link}}, s.t.TempDir()
	if s.supplied != nil {
		config.Answers, config.Links = nil, map[string]tools.Link{"web": s.supplied}
	}
	run := must(runner.Start(s.t.Context(), config))
	s.t.Cleanup(func() { _ = run.Close() })
	return run
}

// work makes the calls, each of which has its tool's name under "tool", and returns the run's folder.
func (s site) work(config runner.Config, calls ...object) string {
	run := s.start(config)
	for _, call := range calls {
		args := maps.Clone(call)
		delete(args, "tool")
		_, err := run.Tools().Call(s.t.Context(), "host_"+call["tool"].(string), must(json.Marshal(args)))
		require.NoError(s.t, err, call)
	}
	require.NoError(s.t, run.Close())
	return run.Dir()
}

func (s site) plan(dir string) (*undo.Plan, *runner.Run, error) {
	changes := must(undo.Open(dir, nil))
	run := s.start(runner.Config{Tools: changes.Tools()})
	plan, err := changes.Plan(s.t.Context(), run)
	return plan, run, err
}

// undo returns the obstacles by path, and the folder of its own run.
func (s site) undo(dir string) (map[string]error, string) {
	plan, run, err := s.plan(dir)
	require.NoError(s.t, err)
	foreseen := plan.Possible()
	require.NoError(s.t, plan.Apply(s.t.Context()))
	require.NoError(s.t, run.Close())
	assert.Equal(s.t, foreseen, plan.Possible(), "%v", plan.Steps)
	obstacles := map[string]error{}
	for _, step := range plan.Steps {
		if !step.Done {
			obstacles[step.Path] = step.Obstacle
		}
	}
	return obstacles, run.Dir()
}

func write(path, content string) object {
	return object{"tool": "write", "path": path, "content_base64": []byte(content)}
}
func edit(path, old, now string) object {
	return object{"tool": "edit", "path": path, "old": old, "new": now}
}
func move(path, to string) object { return object{"tool": "move", "path": path, "to": to} }
func remove(path string) object   { return object{"tool": "delete", "path": path} }

func TestARunComesBackByteForByteAndSoDoesItsUndo(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	for name, options := range map[string]hosttest.Options{"shell": {}, "SFTP": {SFTPOnly: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := hosttest.Serve(t, options)
			password := server.SignIn().Password.Reveal()
			s := newSite(t, server, map[string]string{
				"crlf": "a\r\nb\r\n", "unended": "a\nb", "bom": "\ufeffa\n", "latin1": "caf\xe9 au lait\n", "empty": "",
				"secret": server.SignIn().Keys[0].PEM.Reveal() + "port=80\nurl=db://app:" + password + "@old\n",
				"script": "true\n", "gone": "one\n", "replaced": "two\n", "etc/app": "three\n", "real": "four\n",
			})
			require.NoError(t, os.Symlink("real", filepath.Join(s.dir, "link")))
			before := s.files()
			dir := s.work(runner.Config{},
				edit("crlf", "b", "c\nd"), write("unended", "a\nb\n"), edit("bom", "a", "b"), write("latin1", "th\xe9 au lait\n"),
				edit("secret", "port=80", "port=443"), edit("secret", "@old", "@new"), remove("gone"), remove("empty"),
				object{"tool": "write", "path": "script", "content": "true\n", "mode": "0755"},
				object{"tool": "write", "path": "crlf", "content": "e", "append": !options.SFTPOnly},
				write("new", "password = tiger4711\n"), write("next", "2\n"), move("next", "replaced"),
				edit("etc/app", "three", "3"), move("etc", "etc.old"), write("etc.old/app", "iii\n"),
				edit("real", "four", "4"), edit("link", "4", "iv"), edit(s.dir+"/real", "iv", "IV"))
			after := s.files()

			obstacles, own := s.undo(dir)
			assert.Empty(t, obstacles)
			assert.Equal(t, before, s.files())
			assert.NotContains(t, string(must(os.ReadFile(own+"/receipts/host-web.log"))), password)

			obstacles, _ = s.undo(own)
			assert.Equal(t, map[string]error{"new": undo.ErrMasked}, obstacles)
			delete(after, "new")
			assert.Equal(t, after, s.files())
		})
	}
}

func TestWhatCannotComeBackIsNamedAndLeftAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t, hosttest.Serve(t, hosttest.Options{SFTPOnly: true}), map[string]string{
		"env": "password=tiger4711\n", "binary": "\x00\x01", "key": "\x9f\xe1\n\xc0k\xfe", "longer": "a\n", "same size": "a\n",
		"back": "a\n", "live": "old\n", "program": "\x00", "dir/inner": "a\n", "fine": "a\n",
		"twice": "token=kT9vQ2xLm7Rw4zHp\n",
	})
	dir := s.work(runner.Config{},
		write("env", "password=lion0815\n"), write("binary", "\x00\x02"), remove("key"), write("longer", "b\n"),
		write("same size", "b\n"), remove("back"), write("draft", "new\n"), move("draft", "live"),
		write("text", "a\n"), move("text", "program"), object{"tool": "delete", "path": "dir", "recursive": true},
		write("twice", "1\n"), write("twice", "2\n"), write("fine", "b\n"))
	for name, content := range map[string]string{"longer": "b\nmore\n", "same size": "c\n", "back": "mine\n", "live": "mine\n"} {
		s.place(name, content)
	}
	want := s.files()
	want["fine"] = "640 a\n"

	plan, _, err := s.plan(dir)
	require.NoError(t, err)
	s.place("fine", "c\n") // while the person reads the plan
	require.NoError(t, plan.Apply(t.Context()))
	assert.Zero(t, plan.Possible())
	s.place("fine", "b\n")

	obstacles, _ := s.undo(dir)
	assert.Equal(t, want, s.files())
	for name, want := range map[string]error{
		"env": undo.ErrMasked, "binary": undo.ErrNotRecorded, "key": undo.ErrNotRecorded, "dir": undo.ErrNotRecorded,
		"longer": undo.ErrChanged, "same size": undo.ErrChanged, "back": undo.ErrChanged, "draft": undo.ErrChanged,
		"live": undo.ErrChanged, "text": undo.ErrTied, "program": undo.ErrNotRecorded, "twice": undo.ErrMasked,
	} {
		require.ErrorIs(t, obstacles[name], want, name)
	}

	obstacles, _ = s.undo(s.work(runner.Config{Record: receipt.KeepCalls}, write("fine", "b\n")))
	assert.Equal(t, map[string]error{"fine": undo.ErrNotRecorded}, obstacles)
}

func TestASecretThatWasReplacedAfterTheRunStays(t *testing.T) {
	t.Parallel()
	s := site{t: t, dir: t.TempDir()}
	s.supplied = localLink{targethost.Local(s.dir)}
	s.place("edited", "port=80\n")
	dir := s.work(runner.Config{}, write("made", "password=tiger4711\n"), write("edited", "password=tiger4711\n"))
	for _, name := range []string{"made", "edited"} {
		s.place(name, "password=zebra0815\n")
		require.NoError(t, os.Chtimes(filepath.Join(s.dir, name), time.Time{}, time.Now().Add(time.Hour)))
	}
	want := s.files()
	obstacles, _ := s.undo(dir)
	assert.Equal(t, want, s.files())
	require.ErrorIs(t, obstacles["made"], undo.ErrChanged)
}

func TestALinkThroughWhichAFileWasMadeIsNotDeleted(t *testing.T) {
	t.Parallel()
	s := newSite(t, hosttest.Serve(t, hosttest.Options{}), nil)
	require.NoError(t, os.Symlink("absent", s.dir+"/link"))
	plan, _, err := s.plan(s.work(runner.Config{}, write("link", "a\n")))
	require.NoError(t, err)
	require.NoError(t, plan.Apply(t.Context()))
	assert.False(t, plan.Steps[0].Done)
	assert.Equal(t, "absent", must(os.Readlink(s.dir+"/link")))
}

func TestUploadsAreUndoneAndWhatTheAgentUndidIsLeft(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	s := newSite(t, hosttest.Serve(t, hosttest.Options{}), map[string]string{
		"www/index": "old\n", "www/same": "same\n", "env": "password=tiger4711\n", "dir/inner": "a\n", "f": "a\n", "g": "b\n",
	})
	scratch := site{t: t, dir: t.TempDir()}
	for name, content := range map[string]string{"www/index": "new\n", "www/same": "same\n", "www/sub/more": "more\n"} {
		scratch.place(name, content)
	}
	before, takeBack := s.files(), object{"tool": "undo"}
	obstacles, _ := s.undo(s.work(runner.Config{Scratch: scratch.dir},
		object{"tool": "put", "local": "www", "remote": "www"}, object{"tool": "put", "local": "www", "remote": "copy/"},
		object{"tool": "put", "local": "www/index", "remote": "dir"},
		write("env", "none\n"), takeBack, write("new", "a\n"), takeBack, move("f", "g"), takeBack,
		object{"tool": "delete", "path": "dir", "recursive": true}, takeBack))
	assert.Empty(t, obstacles)
	assert.Equal(t, before, s.files())
}

func TestAnUndoThatWasCutShortGoesOn(t *testing.T) {
	t.Parallel()
	calls := []object{write("live", "2\n"), write("draft", "3\n"), move("draft", "live"), write("live", "4\n")}
	for taken := range 5 {
		s := site{t: t, dir: t.TempDir()}
		s.supplied = localLink{targethost.Local(s.dir)}
		s.place("live", "1\n")
		before, dir := s.files(), s.work(runner.Config{}, calls...)
		plan, _, err := s.plan(dir)
		require.NoError(t, err)
		plan.Steps = plan.Steps[:taken]
		require.NoError(t, plan.Apply(t.Context()))

		s.undo(dir)
		assert.Equal(t, before, s.files(), "after %d steps", taken)
	}
}

func TestOnlyASoundReceiptIsUndoneAndOnlyWhereItRan(t *testing.T) {
	t.Parallel()
	server := hosttest.Serve(t, hosttest.Options{})
	s := newSite(t, server, nil)
	dir := s.work(runner.Config{}, write("f", "a\n"))

	twin := s
	twin.link = hosttest.Serve(t, hosttest.Options{}).Config()
	twin.link.Workdir = s.dir
	for _, other := range []site{twin, newSite(t, server, nil)} {
		_, _, err := other.plan(dir)
		require.ErrorIs(t, err, undo.ErrOtherServer)
	}

	log := dir + "/receipts/host-web.log"
	require.NoError(t, os.WriteFile(log, []byte(strings.ReplaceAll(string(must(os.ReadFile(log))), `"f"`, `"g"`)), 0o600))
	_, err := undo.Open(dir, nil)
	require.ErrorIs(t, err, receipt.ErrInvalid)
}

// A localLink is this computer as a host, which needs no process for a file.
type localLink struct{ targethost.Machine }

func (localLink) Secrets(context.Context, string) ([]mask.Secret, error) { return nil, nil }
func (localLink) HasPOSIXShell(context.Context) (bool, error)            { return true, nil }

func TestAnyRunOfFileToolsIsUndone(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	name := rapid.SampledFrom([]string{"a", "b", "c", "d"})
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"x\n", "y\r\n", "z", "\ufeff", "na\xefve\n", "\n"}), 0, 12),
		func(pieces []string) string { return strings.Join(pieces, "") })
	rapid.Check(t, func(rt *rapid.T) {
		s := site{t: t, dir: t.TempDir()}
		exists := rapid.MapOf(name, text).Draw(rt, "files")
		for name, content := range exists {
			s.place(name, content)
		}
		before := s.files()
		var calls []object
		for range rapid.IntRange(1, 8).Draw(rt, "calls") {
			path, kind := name.Draw(rt, "path"), rapid.IntRange(0, 3).Draw(rt, "kind")
			if _, there := exists[path]; !there || kind < 2 {
				call := write(path, text.Draw(rt, "content"))
				call["mode"] = rapid.SampledFrom([]string{"", "0600", "0755"}).Draw(rt, "mode")
				calls, exists[path] = append(calls, call), ""
			} else if to := name.Draw(rt, "to"); kind == 2 && to != path {
				calls, exists[to] = append(calls, move(path, to)), ""
				delete(exists, path)
			} else {
				calls = append(calls, remove(path))
				delete(exists, path)
			}
		}
		s.supplied = localLink{targethost.Local(s.dir)}
		obstacles, _ := s.undo(s.work(runner.Config{}, calls...))
		require.Empty(rt, obstacles)
		require.Equal(rt, before, s.files())
	})
}
