package receipt_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/linkevent"
)

func keyPair(seed byte) (ed25519.PublicKey, ed25519.PrivateKey) {
	private := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
	return private.Public().(ed25519.PublicKey), private
}

func create(tb testing.TB, key ed25519.PrivateKey) (*receipt.Recorder, string) {
	tb.Helper()
	dir := tb.TempDir()
	r, err := receipt.Create(dir, []receipt.Host{{ID: "web", Hop: receipt.Hop{Account: "admin", Server: "Box", Port: 22}}}, key)
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = r.Close() })
	return r, dir
}

// work leaves one of everything, and a call that has not ended.
func work(t *testing.T, r *receipt.Recorder) {
	t.Helper()
	hop := receipt.Hop{
		Account: "admin", Server: "Box", Address: "192.0.2.7", Port: 22,
		HostKey: receipt.HostKey{Type: "ssh-ed25519", Fingerprint: "SHA256:abc", AcceptedIn: "pin"},
		SignIn:  receipt.SignIn{Method: "key", Source: "keychain"},
	}
	jump := hop
	jump.Server, jump.Address = "bastion", "192.0.2.1"
	require.NoError(t, r.Reached("web", hop, []receipt.Hop{jump}))
	done := receipt.Call{Host: "web", Tool: "host_run", Command: "a && b", Intent: "look", Sudo: true, Approval: &receipt.Approval{Class: "write", Allowed: true, By: "terminal"}}
	require.NoError(t, r.Begin(&done))
	require.NoError(t, r.Begin(&receipt.Call{Host: "web", Tool: "host_run", Command: "sleep 99"}))
	done.ExitStatus, done.BytesOut = new(3), 12
	require.NoError(t, r.End(&done))
	require.NoError(t, r.End(&receipt.Call{Tool: "host_ls", Path: "/etc", Error: "unknown_host"}))
	for _, kind := range []linkevent.Kind{linkevent.Reconnected, linkevent.ExtraConnection} {
		require.NoError(t, r.Event("web", kind, ""))
	}
	require.NoError(t, r.Event("web", linkevent.Forward, "to 127.0.0.1:80"))
	shell, n, err := r.Transcript("web")
	require.NoError(t, err)
	assert.Equal(t, 1, n)
	_, err = io.WriteString(shell, "$ ls\n$ ")
	require.NoError(t, err)
}

// killed returns the files that a kill would leave of the run in dir.
func killed(t *testing.T, dir string) string {
	t.Helper()
	left := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(left, "receipts"), os.DirFS(filepath.Join(dir, "receipts"))))
	return left
}

func collect[T any](t *testing.T, seq iter.Seq2[T, error]) (all []T) {
	t.Helper()
	for item, err := range seq {
		require.NoError(t, err)
		all = append(all, item)
	}
	return all
}

func show(t *testing.T, dir string) string {
	t.Helper()
	var page strings.Builder
	require.NoError(t, receipt.Show(&page, dir))
	return page.String()
}

func addTo(path, text string) error {
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(old, text...), 0o600)
}

func TestCompleteRun(t *testing.T) {
	public, private := keyPair(1)
	r, dir := create(t, private)
	work(t, r)
	assert.Equal(t, "receipt in "+filepath.Join(dir, "receipts"), fmt.Sprintf("%#v", r))
	require.NoError(t, r.Close())

	got, err := receipt.Verify(dir, public)
	require.NoError(t, err)
	host := got.Hosts[0]
	assert.Equal(t, []int{2, 1, 1}, []int{host.Calls, host.Reconnects, host.ExtraConnections})
	assert.Contains(t, host.Notes[0], "did not govern")
	assert.Equal(t, receipt.Unfinished, collect(t, receipt.Calls(dir, "web"))[1].Error)
	require.ErrorIs(t, r.Begin(&receipt.Call{Host: "web"}), receipt.ErrFailed)

	entries, err := os.ReadDir(filepath.Join(dir, "receipts"))
	require.NoError(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
		if info, _ := entry.Info(); runtime.GOOS != "windows" {
			assert.Equal(t, os.FileMode(0o600), info.Mode(), entry.Name())
		}
	}
	assert.Equal(t, []string{"events.log", "host-web-shell-1.log", "host-web.log", "receipt.json", "receipt.sig", "run.log"}, names)
}

func TestVerifyFindsEveryChange(t *testing.T) {
	public, private := keyPair(1)
	r, dir := create(t, private)
	work(t, r)
	require.NoError(t, r.Close())
	for name, change := range map[string]func() error{
		"a line added":         func() error { return addTo("host-web.log", "{}\n") },
		"a transcript changed": func() error { return addTo("host-web-shell-1.log", "x") },
		"a log removed":        func() error { return os.Remove("run.log") },
		"a log added":          func() error { return os.WriteFile("host-web-shell-2.log", nil, 0o600) },
		"the receipt changed":  func() error { return addTo("receipt.json", " ") },
		"no signature":         func() error { return os.Remove("receipt.sig") },
		"a bad signature":      func() error { return os.WriteFile("receipt.sig", make([]byte, 64), 0o600) },
		"a rotated log added":  func() error { return os.WriteFile("host-web.LOG.1", nil, 0o600) },
		"two logs swapped": func() error {
			return errors.Join(os.Rename("run.log", "x"), os.Rename("host-web.log", "run.log"), os.Rename("x", "host-web.log"))
		},
		"a sound copy inside": func() error {
			return errors.Join(os.CopyFS("receipts", os.DirFS(filepath.Join(dir, "receipts"))), addTo("host-web.log", "{}\n"))
		},
		"the signer removed": func() error {
			unsigned, err := receipt.Read(".")
			unsigned.SignedBy, unsigned.PublicKey = "", nil
			data, unencoded := json.Marshal(unsigned)
			return errors.Join(err, unencoded, os.WriteFile("receipt.json", data, 0o600))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(filepath.Join(killed(t, dir), "receipts"))
			_, err := receipt.Verify(".", public)
			require.NoError(t, err)
			require.NoError(t, change())
			for _, key := range []ed25519.PublicKey{public, nil} {
				_, err = receipt.Verify(".", key)
				require.ErrorIs(t, err, receipt.ErrInvalid)
			}
		})
	}
	other, _ := keyPair(2)
	for _, key := range []ed25519.PublicKey{other, {}, public[:5]} {
		_, err := receipt.Verify(dir, key)
		require.ErrorIs(t, err, receipt.ErrInvalid)
	}
}

func TestAChangeDuringTheRunDoesNotVerify(t *testing.T) {
	r, dir := create(t, nil)
	work(t, r)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "receipts", "run.log"), nil, 0o600))
	require.NoError(t, r.Close())
	_, err := receipt.Verify(dir, nil)
	require.ErrorIs(t, err, receipt.ErrInvalid)
}

func TestKilledRun(t *testing.T) {
	public, private := keyPair(1)
	r, live := create(t, nil)
	work(t, r)
	require.ErrorIs(t, receipt.Recover(live, nil), receipt.ErrFailed, "the run is still going")

	dir := killed(t, live)
	for _, name := range []string{"host-web.log", "journal", "events.log"} {
		require.NoError(t, addTo(filepath.Join(dir, "receipts", name), `{"seq":2,"ho`))
	}
	_, err := receipt.Verify(dir, nil)
	require.ErrorIs(t, err, receipt.ErrIncomplete)
	assert.Regexp(t, `(?s)192\.0\.2\.7.*Unfinished calls[^\n]*\n  web .* host_run "sleep 99"\n$`, show(t, dir))

	for range 2 {
		require.NoError(t, receipt.Recover(dir, private))
		got, err := receipt.Verify(dir, public)
		require.NoError(t, err)
		assert.Equal(t, receipt.CutOff, got.State)
		assert.Equal(t, []int{2, 1}, []int{got.Hosts[0].Calls, got.Hosts[0].Reconnects})
		assert.Equal(t, "sleep 99", collect(t, receipt.Calls(dir, "web"))[1].Command)
	}
	shell, err := os.ReadFile(filepath.Join(dir, "receipts", "host-web-shell-1.log"))
	require.NoError(t, err)
	assert.Equal(t, "$ ls\n$ ", string(shell), "a transcript keeps its last, open line")
}

func TestKilledBetweenTheSignatureAndTheReceipt(t *testing.T) {
	_, live := create(t, nil)
	dir := killed(t, live)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "receipts", "receipt.sig"), make([]byte, 64), 0o600))
	require.NoError(t, receipt.Recover(dir, nil))
	_, err := receipt.Verify(dir, nil)
	require.NoError(t, err)
}

func TestKilledBeforeTheFirstLog(t *testing.T) {
	_, live := create(t, nil)
	dir := killed(t, live)
	require.NoError(t, os.Remove(filepath.Join(dir, "receipts", "host-web.log")))
	require.NoError(t, receipt.Recover(dir, nil))
	_, err := receipt.Verify(dir, nil)
	require.NoError(t, err)
}

func TestEarlierRunsAreKept(t *testing.T) {
	r, dir := create(t, nil)
	work(t, r)
	_, err := receipt.Create(dir, nil, nil)
	require.ErrorIs(t, err, receipt.ErrFailed, "the folder is in use")
	require.NoError(t, r.Close())
	for range 2 {
		next, err := receipt.Create(dir, []receipt.Host{{ID: "web"}}, nil)
		require.NoError(t, err)
		require.NoError(t, next.Close())
	}
	for folder, calls := range map[string]int{"receipts-1": 2, "receipts-2": 0, "receipts": 0} {
		got, err := receipt.Verify(filepath.Join(dir, folder), nil)
		require.NoError(t, err)
		assert.Equal(t, calls, got.Hosts[0].Calls, folder)
	}
}

func TestUnsafeIDs(t *testing.T) {
	for _, hosts := range [][]receipt.Host{{{ID: ""}}, {{ID: "/../../x"}}, {{ID: `a\b`}}, {{ID: "web"}, {ID: "WEB"}}} {
		_, err := receipt.Create(t.TempDir(), hosts, nil)
		require.ErrorIs(t, err, receipt.ErrFailed)
	}
	r, err := receipt.Create(t.TempDir(), []receipt.Host{{ID: "a"}, {ID: "a-shell-1"}}, nil)
	require.NoError(t, err)
	defer r.Close()
	_, n, err := r.Transcript("a")
	require.NoError(t, err)
	assert.Equal(t, 2, n, "number 1 would be the other host's log")
}

func TestJournalStaysSmallAndKeepsWhatIsPending(t *testing.T) {
	r, dir := create(t, nil)
	require.NoError(t, r.Begin(&receipt.Call{Host: "web", Command: "the long one"}))
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			for range 100 {
				call := receipt.Call{Host: "web", Command: strings.Repeat("x", 4096)}
				assert.NoError(t, r.Begin(&call))
				assert.NoError(t, r.End(&call))
			}
		})
	}
	callers.Wait()
	info, err := os.Stat(filepath.Join(dir, "receipts", "journal"))
	require.NoError(t, err)
	assert.Less(t, info.Size(), int64(1200<<10))
	pending, err := receipt.Pending(dir)
	require.NoError(t, err)
	require.Len(t, pending, 1)
	assert.Equal(t, "the long one", pending[0].Command)
	got, err := receipt.Read(dir)
	require.NoError(t, err)
	assert.Equal(t, 800, got.Hosts[0].Calls)
}

func TestBeginFailsIfTheJournalCannotBeWritten(t *testing.T) {
	r, dir := create(t, nil)
	require.NoError(t, os.Mkdir(filepath.Join(dir, "receipts", "journal"), 0o700))
	require.ErrorIs(t, r.Begin(&receipt.Call{Host: "web"}), receipt.ErrFailed)
}

func TestHostileTextStaysText(t *testing.T) {
	const hostile = "x\n{\"seq\":9}\r\x1b[2J\u009b\u202e\x7f\U000e0041é"
	r, dir := create(t, nil)
	require.NoError(t, r.End(&receipt.Call{Host: "web", Tool: hostile, Command: hostile, Intent: hostile, Error: hostile}))
	require.NoError(t, r.Event("web", linkevent.Forward, hostile))
	require.NoError(t, r.Note("web", hostile))
	require.NoError(t, r.Close())

	calls := collect(t, receipt.Calls(dir, "web"))
	require.Len(t, calls, 1)
	assert.Equal(t, hostile, calls[0].Command)
	log, err := os.ReadFile(filepath.Join(dir, "receipts", "host-web.log"))
	require.NoError(t, err)
	for _, text := range []string{show(t, dir), string(log)} {
		assert.Equal(t, -1, strings.IndexFunc(text, func(r rune) bool { return r != '\n' && !strconv.IsPrint(r) }))
		assert.NotContains(t, text, "\n{\"seq\":9")
	}
}

func TestVersion1(t *testing.T) {
	public, _ := keyPair(1)
	_, err := receipt.Verify("testdata/v1", public)
	require.NoError(t, err)
	want, err := os.ReadFile("testdata/v1.txt")
	require.NoError(t, err)
	assert.Equal(t, string(want), show(t, "testdata/v1"))

	pending, err := receipt.Pending("testdata/v1-killed")
	require.NoError(t, err)
	require.Len(t, pending, 1)
	assert.Equal(t, "sleep 99", pending[0].Command)
}

func TestUnreadable(t *testing.T) {
	_, err := receipt.Read(t.TempDir())
	require.ErrorIs(t, err, receipt.ErrNotFound)
	for content, want := range map[string]error{
		`{"version":3,"hosts":{}}`: receipt.ErrNewerFormat,
		`{}`:                       receipt.ErrInvalid,
		`{"version":1,`:            receipt.ErrInvalid,
		`{"version":1,"hosts":[{"id":"/../../x"}]}`: receipt.ErrInvalid,
	} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "receipt.json"), []byte(content), 0o600))
		require.ErrorIs(t, receipt.Show(io.Discard, dir), want, content)
		require.ErrorIs(t, receipt.Recover(dir, nil), want, content)
		_, err = receipt.Verify(dir, nil)
		require.ErrorIs(t, err, want, content)
		_, err = receipt.Pending(dir)
		require.ErrorIs(t, err, want, content)
		require.ErrorIs(t, firstError(receipt.Calls(dir, "web")), want, content)
		require.ErrorIs(t, firstError(receipt.Events(dir)), want, content)
	}
}

func firstError[T any](log iter.Seq2[T, error]) error {
	for _, err := range log {
		return err
	}
	return nil
}

func TestAKilledRunIsRecoveredAfterTheNextOne(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(dir, "receipts"), os.DirFS("testdata/v1-killed")))
	next, err := receipt.Create(dir, nil, nil)
	require.NoError(t, err)
	require.ErrorIs(t, receipt.Recover(filepath.Join(dir, "receipts"), nil), receipt.ErrFailed, "it is still going")
	require.NoError(t, next.Close())

	killed := filepath.Join(dir, "receipts-1")
	require.NoError(t, receipt.Recover(killed, nil))
	recovered, err := receipt.Verify(killed, nil)
	require.NoError(t, err)
	assert.Equal(t, receipt.CutOff, recovered.State)
	assert.Equal(t, receipt.Unfinished, collect(t, receipt.Calls(killed, "web"))[1].Error)
}

func FuzzShow(f *testing.F) {
	f.Add([]byte(`{"version":1,"state":"open","hosts":[{"id":"a"}]}`), []byte(`{"seq":1,"host":"a","tool":"\u001b"}`+"\n"))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, head, lines []byte) {
		for name, data := range map[string][]byte{"receipt.json": head, "journal": lines, "host-a.log": lines, "events.log": lines} {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
		}
		var page bytes.Buffer
		_ = receipt.Show(&page, dir) // most inputs are refused, some after part of a page
		_ = receipt.ShowChanges(&page, dir)
		if timeline, err := receipt.ReadTimeline(dir); err == nil {
			for call, err := range timeline.Newest(receipt.Filter{Host: "a", Before: 9}) {
				assert.True(t, err != nil || call.Seq < 9, "call %d is past the page", call.Seq)
			}
		}
		assert.NotContains(t, page.String(), "\x1b")
	})
}

func BenchmarkCall(b *testing.B) {
	r, _ := create(b, nil)
	for b.Loop() {
		call := receipt.Call{Host: "web", Tool: "host_run", Command: "uptime"}
		require.NoError(b, r.Begin(&call))
		require.NoError(b, r.End(&call))
	}
}

func BenchmarkShowAMillionCalls(b *testing.B) {
	r, dir := create(b, nil)
	for range 1_000_000 {
		require.NoError(b, r.End(&receipt.Call{Host: "web", Tool: "host_run", Command: "uptime"}))
	}
	for b.Loop() {
		require.NoError(b, receipt.Show(io.Discard, dir))
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapSys>>20), "peak-heap-MiB")
}
