//go:build linux

package proof_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// A move is a few calls that bring a secret to one kind of boundary.
type move struct {
	name   string
	weight int // moves that wait or start processes come up less often
	play   func(*agent)
}

func (m move) title(sudo bool) string {
	if sudo {
		return m.name + " under sudo"
	}
	return m.name
}

func moves() []move {
	return []move{
		{"two chunks", 6, (*agent).printInChunks},
		{"a cut", 8, (*agent).printAcrossACut},
		{"a pause", 2, (*agent).pauseInside},
		{"a stop", 1, (*agent).stopInside},
		{"pages of a file", 8, (*agent).readPages},
		{"an edit", 3, (*agent).edit},
		{"a check and an undo", 2, (*agent).checkAndUndo},
		{"a copy", 4, (*agent).copyBothWays},
		{"a file's name", 3, (*agent).useAName},
		{"a refusal", 6, (*agent).getRefused},
		{"a stand-in", 1, (*agent).useAStandIn},
		{"a runner's own tool", 3, (*agent).useAnOwnTool},
		{"a piece", 2, (*agent).printAPiece},
		{"a weak password", 2, (*agent).meetAWeakPassword},
		{"a found secret", 3, (*agent).meetAFoundSecret},
		{"a shell", 2, (*agent).useAShell},
		{"a detached job", 1, (*agent).detach},
		{"a search", 1, (*agent).searchAJob},
		{"several hosts", 1, (*agent).runOnAll},
		{"lines of a file", 2, (*agent).readLines},
		{"a screen", 2, (*agent).lookAtAScreen},
	}
}

const (
	filler  = "- - - - - - - -\n"
	maxText = 32 << 10
)

// sample returns a secret among other text, in some form.
func (a *agent) sample() string {
	f := pick(a, forms()...)
	secret := pick(a, a.secrets...)
	if a.form = f.name; f.name == base64Twice { // a key is in base64 already
		secret = pick(a, a.passwords...)
	}
	return f.encode("<<<<<<<<<<<<<<<<"[:a.rand.IntN(17)] + secret + ">>>"[:a.rand.IntN(4)])
}

func padding(size int) string {
	return strings.Repeat("\n", size%len(filler)) + strings.Repeat(filler, size/len(filler))
}

// plant puts content in the file f on a host.
func (a *agent) plant(host, content string) {
	path := filepath.Join(a.homes[host], "f")
	require.NoError(a.t, os.RemoveAll(path))
	writeFile(a.t, path, content)
	a.handOver()
}

// handOver gives the account what was planted. In a move under sudo, that stays root's alone.
func (a *agent) handOver() {
	if a.web.hasSudo && !a.sudo {
		a.web.own(a.t)
	}
}

// inTwo returns a command that prints a sample, and does something in the middle.
func (a *agent) inTwo(between string) string {
	sample := a.sample()
	a.plant("web", sample+"\n")
	cut := 1 + a.rand.IntN(len(sample))
	if line, _, _ := strings.Cut(sample, "\n"); a.form == folded {
		cut = min(cut, len(line)) // a later pause may show half of the secret, as package mask's tests hold
	}
	return fmt.Sprintf("head -c %d f; %s; tail -c +%d f", cut, between, cut+1)
}

func (a *agent) printInChunks() {
	a.call("host_run", args{"host": "web", "command": "{ " + a.inTwo(":") + "; }" + pick(a, "", " >&2", "; printf '\\377'")})
}

// printAcrossACut lays a sample over a place where a result or a buffer ends.
func (a *agent) printAcrossACut() {
	const half = (maxText - 128) / 2
	sample := a.sample()
	inside := a.rand.IntN(len(sample))
	before := pick(a, half, maxText, 2*maxText) - inside
	a.plant("web", padding(before)+sample+padding(half-inside+pick(a, 0, 0, maxText))+"\n")
	stream := pick(a, "stdout", "stderr")
	r := a.call("host_run", args{"host": "web", "command": map[string]string{"stdout": "cat f", "stderr": "cat f >&2"}[stream]})
	if r.Truncated {
		a.page("host_output", args{"output_id": r.OutputID, "stream": stream}, before, min(len(sample), 80))
	}
}

// page reads at least size bytes from about offset, in pages that may each be too
// short for the oracle, and searches them joined.
func (a *agent) page(tool string, arguments args, offset, size int) {
	var joined strings.Builder
	for at := max(0, offset-a.rand.IntN(8)); at < offset+size; {
		arguments["offset"], arguments["limit"] = at, 1+a.rand.IntN(pick(a, piece, size))
		r := a.call(tool, arguments)
		joined.WriteString(r.Content + string(r.Binary))
		if r.NextOffset == nil {
			break
		}
		at = *r.NextOffset
	}
	a.search("joined pages", joined.String())
}

// job starts a background command that has the stand-in in DB.
func (a *agent) job(command string) string {
	return a.call("host_run", args{"host": "web", "command": command, "background": true, "env": args{"DB": "[secret:db]"}}).OutputID
}

func (a *agent) pauseInside() { a.follow(a.job(a.inTwo("sleep 0.07"))) }

// follow reads a job's output as it comes, and searches it joined.
func (a *agent) follow(id string) {
	var joined strings.Builder
	for at := new(int); at != nil; {
		r := a.call("host_output", args{"output_id": id, "offset": *at, "wait_seconds": 0.06})
		joined.WriteString(r.Content + string(r.Binary))
		at = r.NextOffset
	}
	a.search("joined pages", joined.String())
}

// detach leaves the output on the server, from where it comes in frames.
func (a *agent) detach() {
	id := a.call("host_run", args{"host": "web", "command": a.inTwo("sleep 0.07"), "detach": true}).OutputID
	a.call("host_output", args{"output_id": id, "until_exit": true})
	a.follow(id)
}

func (a *agent) searchAJob() {
	id := a.job(a.inTwo(":") + "; cat f >&2")
	a.call("host_output", args{"output_id": id, "until_exit": true, "tail_lines": 1 + a.rand.IntN(3)})
	a.call("host_output", args{"output_id": id, "match": pick(a, ".", "<", "[a-m]$")})
}

// runOnAll has one host print and the other refuse.
func (a *agent) runOnAll() {
	a.call("host_run", args{"hosts": []string{"*"}, "command": a.inTwo(":"), "sudo": a.sudo, "max_bytes": 256 + a.rand.IntN(256)})
	a.made++ // each host logs it
}

func (a *agent) readLines() {
	host := a.anyHost()
	a.plant(host, filler+a.sample()+"\n"+filler)
	a.call("host_read", args{"host": host, "path": "f", "line": pick(a, 2, 3, -2, -3), "lines": 1 + a.rand.IntN(2)})
}

func (a *agent) stopInside() {
	command := a.inTwo("echo ready >&2; sleep 600")
	if a.rand.IntN(4) == 0 {
		a.call("host_run", args{"host": "web", "command": command, "timeout_seconds": 0.2})
		return
	}
	id := a.job(command)
	a.call("host_output", args{"output_id": id, "stream": "stderr", "limit": 1, "wait_seconds": patience.Seconds()})
	a.call("host_stop", args{"output_id": id})
	a.call("host_output", args{"output_id": id})
}

// anyHost favours the host on which a call starts no process, which has no sudo.
func (a *agent) anyHost() string {
	if a.sudo {
		return "web"
	}
	return pick(a, "web", "files", "files", "files")
}

func (a *agent) readPages() {
	host, sample := a.anyHost(), a.sample()
	before := max(0, pick(a, 0, maxText)-a.rand.IntN(len(sample)))
	a.plant(host, padding(before)+sample+"\n")
	a.call("host_read", args{"host": host, "path": "f"})
	a.page("host_read", args{"host": host, "path": "f"}, before, len(sample))
}

func (a *agent) edit() {
	host := a.anyHost()
	a.plant(host, "old\n"+a.sample()+"\nold\n")
	a.try("host_edit", args{"host": host, "path": "f", "old": pick(a, "old", "absent", "[masked:", a.secrets[0]), "new": "new"})
	a.call("host_edit", args{"host": host, "path": "f", "old": "old", "new": "[secret:db]", "all": true})
	seen := a.call("host_read", args{"host": host, "path": "f"})
	a.try("host_write", args{"host": host, "path": "f", "content": seen.Content})
}

// checkAndUndo has a check's message, and the diffs of undos, cut inside a sample.
func (a *agent) checkAndUndo() {
	host, sample := a.anyHost(), a.sample()
	content := padding(max(0, pick(a, 0, 704, 8<<10)-a.rand.IntN(len(sample)))) + sample + "\n" + padding(1024)
	a.plant(host, content)
	a.try("host_write", args{"host": host, "path": "f", "content": "[secret:db]", "append": true, "check": "cat f; false"})
	for _, o := range []order{{"host_write", args{"content": "[secret:db]"}}, {"host_delete", args{}}} {
		o.Args["host"], o.Args["path"] = host, "f"
		a.call(o.Tool, o.Args)
		a.call("host_undo", args{})
	}
	restored, err := os.ReadFile(filepath.Join(a.homes[host], "f"))
	require.NoError(a.t, err)
	require.Equal(a.t, content, string(restored))
}

func (a *agent) copyBothWays() {
	host, sample := a.anyHost(), a.sample()
	a.plant(host, padding(max(0, pick(a, 0, maxText, 2*maxText, 261120)-a.rand.IntN(len(sample))))+sample+pick(a, "\n", "\n", "\x00\xff"))
	if a.try("host_get", args{"host": host, "remote": "f", "local": "got"}).err == nil {
		a.try("host_put", args{"host": host, "local": "got", "remote": "back"})
	}
	a.searchFolder("scratch", a.run.Tools().Scratch())
	require.NoError(a.t, os.RemoveAll(filepath.Join(a.run.Tools().Scratch(), "got")))

	writeFile(a.t, filepath.Join(a.run.Tools().Scratch(), "own"), filler)
	a.call("host_put", args{"host": host, "local": "own", "remote": "back"})
	a.call("host_get", args{"host": host, "remote": "back", "local": "own"})
}

func (a *agent) useAName() {
	host, name := a.anyHost(), a.sample()
	for len(name) > 200 || strings.ContainsAny(name, "/\x00") {
		name = a.sample()
	}
	path := filepath.Join(a.homes[host], "d", name)
	writeFile(a.t, path, filler)
	if a.rand.IntN(2) == 0 { // a copy reports what it skips
		require.NoError(a.t, os.Symlink("/"+name, path+".link"))
		require.NoError(a.t, os.Remove(path))
	}
	a.handOver()
	a.call("host_ls", args{"host": host, "path": "d"})
	a.try("host_get", args{"host": host, "remote": "d", "local": "got"})
	a.searchFolder("scratch", a.run.Tools().Scratch())
	require.NoError(a.t, os.RemoveAll(filepath.Join(a.run.Tools().Scratch(), "got")))
	a.try("host_read", args{"host": host, "path": "d/" + name + ".link"})
	a.call("host_move", args{"host": host, "path": "d", "to": "e"})
	a.try("host_delete", args{"host": host, "path": "e"})
	a.call("host_delete", args{"host": host, "path": "e", "recursive": true})
}

// getRefused sends a secret, as an agent might that had it from elsewhere, where
// an error or the log repeats it. Long errors are cut at 2 KiB from either end.
func (a *agent) getRefused() {
	host, sample := a.anyHost(), a.sample()
	for strings.Contains(sample, "//") { // a server tidies that out of a path, and prints what is no longer the secret
		sample = a.sample()
	}
	long := padding(max(0, 2048-a.rand.IntN(len(sample)+40))) + sample + padding(2048)
	text := pick(a, sample, sample, long)
	a.call("host_list", args{"intent": text})
	a.try("host_ls", args{"host": "files", "path": "absent/" + sample})
	switch a.rand.IntN(10) {
	case 0:
		a.try(text, nil)
	case 1:
		a.try("host_ls", args{"host": text, "path": "."})
	case 2:
		a.try("host_ls", args{"host": host, text: true})
	case 3:
		a.try("host_run", args{"host": "web", "command": "true", "cwd": text})
	case 4:
		a.try("host_run", args{"host": "web", "command": "true", "env": args{text: "x"}})
	case 5:
		a.try("host_move", args{"host": host, "path": "absent", "to": text})
	case 6:
		a.try("host_put", args{"host": host, "local": pick(a, "", "../") + text, "remote": "back"})
	case 7:
		a.try("host_shell_read", args{"host": "web", "shell": text, "wait_for": "(" + text})
	case 8:
		a.try("host_shell_send", args{"host": "web", "shell": "x", "keys": []string{text}})
	case 9:
		a.try("host_read", args{"host": host, "path": text})
	}
}

func (a *agent) useAStandIn() {
	a.plant("web", a.sample())
	id := a.job(`cat f; echo " $DB"; env; sleep 600; :`)
	a.call("host_output", args{"output_id": id, "limit": 1, "wait_seconds": patience.Seconds()})
	a.searchWhileRunning()
	a.call("host_stop", args{"output_id": id})
	a.call("host_write", args{"host": "web", "path": "f", "content": "[secret:db]"})
	a.call("host_run", args{"host": "web", "command": "base64 f; od -c; set -x; : $DB", "stdin": "[secret:db]", "env": args{"DB": "[secret:db]"}})
	a.call("host_run", args{"host": "web", "command": "set", "stdin": "[secret:db]", "env": args{"DB": "[secret:db]"}})
}

func (a *agent) useAShell() {
	if a.shell == "" {
		a.shell = a.call("host_shell_open", args{"host": "web"}).Shell
	}
	line := a.inTwo("sleep 0.07")
	send := args{"shell": a.shell, "text": line + "; echo ov''er.\n", "wait_seconds": 0.05}
	if a.sudo {
		send["text"], send["keys"] = "sudo -k sh -c '"+line+"'; echo ov''er.\n", []string{"sudo-password"}
		send["wait_for"], send["wait_seconds"] = "\n", patience.Seconds()
	}
	joined := a.call("host_shell_send", send).Output
	a.searchProcesses()
	// Without its full stop, that word could be taken for the last line of a key.
	for began := time.Now(); !strings.Contains(joined, "over.\n"); {
		require.Less(a.t, time.Since(began), patience, "the line's end never shows")
		joined += a.call("host_shell_read", args{"shell": a.shell, "wait_for": "\n", "wait_seconds": 1}).Output
	}
	a.search("joined pages", joined)
	a.call("host_shell_read", args{"shell": a.shell, "wait_seconds": 0.001})
	if a.succeeded["host_shell_close"] == 0 || a.rand.IntN(10) == 0 {
		a.call("host_shell_close", args{"shell": a.shell})
		a.shell = ""
	}
}
