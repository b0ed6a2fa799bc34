package tools_test

import (
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

const maskedPassword = "[masked:server.password]"

func plant(t *testing.T, dir, name, content string) {
	t.Helper()
	path := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}

func contentOf(t *testing.T, dir, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return string(data)
}

func gzipped(t *testing.T, text string) string {
	t.Helper()
	var out strings.Builder
	w := gzip.NewWriter(&out)
	_, err := w.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.String()
}

func TestFileToolsWorkThroughAShellOrSFTP(t *testing.T) {
	t.Parallel()
	for _, options := range []hosttest.Options{{NoSFTP: true}, {SFTPOnly: true}} {
		r := newRun(t, setup{server: options})
		assert.Equal(t, object{"bytes": 2.0, "change": "c1"}, r.call("host_write", object{"path": "d/a", "content": "hi", "mode": "0640"}))
		r.call("host_write", object{"path": "d/a", "content_base64": "/w==", "append": true})
		r.call("host_move", object{"path": "d/a", "to": "d/b"})
		assert.Equal(t, object{"content_base64": "aGn/", "size": 3.0, "first_line": 1.0}, r.call("host_read", object{"path": "d/b"}))
		assert.Equal(t, object{"content": "i", "size": 3.0, "next_offset": 2.0}, r.call("host_read", object{"path": "d/b", "offset": 1, "limit": 1}))

		entries := r.call("host_ls", object{"path": "d"})["entries"].([]any)
		require.Len(t, entries, 1)
		assert.Subset(t, entries[0], object{"name": "b", "type": "file", "size": 3.0, "mode": "0640"})
		assert.Equal(t, entries, r.call("host_ls", object{"path": "d/b"})["entries"])

		r.fails("bad_arguments", "host_write", object{"path": "d/b", "content": "", "mode": "rw"})
		r.fails("bad_arguments", "host_read", object{"path": "d/b", "offset": -1})
		r.fails("bad_arguments", "host_delete", object{"path": "d"})
		r.call("host_delete", object{"path": "d", "recursive": true})
		r.fails("not_found", "host_read", object{"path": "d/b"})
		first := r.log("server")[0]
		assert.Equal(t, "d/a", first.Path)
		assert.EqualValues(t, 2, first.BytesIn)
	}
}

func TestReadsPageThroughSecretsFarIntoAFile(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	plant(t, r.server.Dir(), "log", strings.Repeat("é☃"+r.password, 5000))
	var text strings.Builder
	for next := any(0); next != nil; {
		page := r.call("host_read", object{"path": "log", "offset": next})
		text.WriteString(page["content"].(string))
		next = page["next_offset"]
	}
	assert.Equal(t, strings.Repeat("é☃"+maskedPassword, 5000), text.String())
	inside := 4000*len("é☃"+r.password) - 3
	assert.Equal(t, "é", r.call("host_read", object{"path": "log", "offset": inside, "limit": 4})["content"])
}

func TestListingsPageAndTellNothingByTheirOrder(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{config: func(c *tools.Config) {
		c.StandIns = []tools.StandIn{{Secret: mask.NewSecret("pg", "0-first-of-all")}}
	}})
	for i := range 1000 {
		plant(t, r.server.Dir(), fmt.Sprintf("d/%d", 1000+i), "")
	}
	plant(t, r.server.Dir(), "d/0-first-of-all", "")
	next := r.call("host_ls", object{"path": "d"})["next_offset"]
	r.call("host_write", object{"path": "d/!first", "content": ""}) // which must not shift the next page
	r.call("host_ls", object{"path": "."})                          // nor must this
	for range 2 {
		last := r.call("host_ls", object{"path": "d", "offset": next})
		require.Len(t, last["entries"], 1)
		assert.Subset(t, last["entries"].([]any)[0], object{"name": "[masked:pg]"})
		assert.NotContains(t, last, "next_offset")
	}
	r.call("host_run", object{"command": "rm d/1*"})
	assert.Len(t, r.call("host_ls", object{"path": "d"})["entries"], 2, "a first page is always new")
	assert.Empty(t, r.call("host_ls", object{"path": "d", "offset": next})["entries"])
}

func TestEdits(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	// In the table, # is the password, % its hex and @ its placeholder.
	spell := strings.NewReplacer("#", r.password, "%", fmt.Sprintf("%x", r.password), "@", maskedPassword).Replace
	for _, c := range []struct {
		file, old, new string
		all            bool
		want, code     string
	}{
		{file: "a=1\np=#\n", old: "a=1", new: "a=2", want: "a=2\np=#\n"},
		{file: "p=#\nq=%\n", old: "p=@\nq=@", new: "P=@\nQ='@'", want: "P=#\nQ='%'\n"},
		{file: "p=#\np=%\n", old: "p=@", new: "@!", all: true, want: "#!\n%!\n"},
		{file: "p=#\n", old: "@", new: "other", want: "p=other\n"},
		{file: "doc @ real #", old: "doc @ real @", new: "@ @", want: "@ #"},
		{file: "a\r\nb\r\n", old: "a\nb", new: "a\nx\nb", want: "a\r\nx\r\nb\r\n"},
		{file: "a\r\nb\r\n", old: "b", new: "b\nc", want: "a\r\nb\r\nc\r\n"},
		{file: "a\r\nb\nc\n", old: "b\nc", new: "c\nb", want: "a\r\nc\nb\n"},
		{file: "aaaa", old: "aa", new: "b", all: true, want: "bb"},
		{file: "aaa", old: "aa", new: "b", code: "no_match"},
		{file: "p=#", old: "p=" + r.password[:4], new: "", code: "no_match"},
		{file: "p=#", old: "p=[masked:", new: "", code: "no_match"},
		{file: "p=#", old: "server", new: "", code: "no_match"},
		{file: "p=#\nq=1", old: "q=1", new: "q=@", code: "masked_content"},
		{file: "p=# q=%", old: "p=@ q=@", new: "q=@", code: "masked_content"},
		{file: "a", old: "", new: "b", code: "bad_arguments"},
	} {
		plant(t, r.server.Dir(), "conf", spell(c.file))
		args := object{"path": "conf", "old": strings.ReplaceAll(c.old, "@", maskedPassword), "new": spell(c.new), "all": c.all}
		if c.code == "" {
			r.call("host_edit", args)
		} else {
			r.fails(c.code, "host_edit", args)
			c.want = c.file
		}
		assert.Equal(t, spell(c.want), contentOf(t, r.server.Dir(), "conf"), c)
	}
	r.leavesNo(r.password)
}

func TestEditsAtOnceAllTakeEffect(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	plant(t, r.server.Dir(), "conf", "abcdef")
	var edits errgroup.Group
	for letter := range strings.SplitSeq("abcdef", "") {
		edits.Go(func() error {
			_, err := r.try("host_edit", object{"path": "conf", "old": letter, "new": strings.ToUpper(letter)})
			return err
		})
	}
	require.NoError(t, edits.Wait())
	assert.Equal(t, "ABCDEF", contentOf(t, r.server.Dir(), "conf"))
}

func TestDownloadsAreMaskedAndCannotGoBack(t *testing.T) {
	t.Parallel()
	for _, options := range []hosttest.Options{{NoSFTP: true}, {SFTPOnly: true}} {
		r := newRun(t, setup{server: options})
		home, conf := r.server.Dir(), "caf\xe9="+r.password+"\n"+base64.StdEncoding.EncodeToString([]byte(r.password))
		plant(t, home, "etc/conf", conf)
		plant(t, home, "etc/binary", "\x00\x01\xff")
		assert.Subset(t, r.call("host_get", object{"remote": "etc", "local": filepath.Join(r.Scratch(), "etc")}), object{
			"files": 2.0, "bytes": float64(len(conf) + 3), "masked": 2.0,
			"note": "Masking changed these, so they are not exact copies: conf.",
		})
		assert.Equal(t, "\x00\x01\xff", contentOf(t, r.Scratch(), "etc/binary"))
		assert.Contains(t, contentOf(t, r.Scratch(), "etc/conf"), "caf\xe9="+maskedPassword+"\n")

		plant(t, r.Scratch(), "straddles", strings.Repeat(" ", 256<<10-5)+maskedPassword)
		assert.Contains(t, r.fails("masked_content", "host_write", object{"path": "etc/conf", "content": "p=" + maskedPassword}), "host_edit")
		r.fails("masked_content", "host_put", object{"local": "etc", "remote": "etc"})
		r.fails("masked_content", "host_put", object{"local": "straddles", "remote": "etc/conf"})
		assert.Equal(t, conf, contentOf(t, home, "etc/conf"))

		plant(t, home, "early/archive", "\x00"+r.password)
		plant(t, home, "late", r.password+strings.Repeat(" ", 1<<20)+"\x00")
		plant(t, home, "named/"+fmt.Sprintf("%x", r.password), "")
		plant(t, home, "packed/logs.gz", gzipped(t, strings.Repeat(r.password, 9)))
		plant(t, home, "clean.gz", gzipped(t, "no secret"))
		r.call("host_get", object{"remote": "clean.gz", "local": "."})
		assert.Equal(t, contentOf(t, home, "clean.gz"), contentOf(t, r.Scratch(), "clean.gz"))
		for _, remote := range []string{"early", "late", "named", "packed"} {
			r.fails("masked_content", "host_get", object{"remote": remote, "local": "refused/"})
		}
		left, err := filepath.Glob(r.Scratch() + "/refused/*/*")
		require.NoError(t, err)
		assert.Empty(t, left)
		assert.NoFileExists(t, r.Scratch()+"/refused/late")
		for _, local := range []string{"../x", r.Scratch() + "2", r.Scratch() + "/../x"} {
			r.fails("outside_scratch", "host_get", object{"remote": "etc/binary", "local": local})
		}
		r.leavesNo(r.password)
	}
}

func TestStandInsGoIntoFilesOfBoundHostsAlone(t *testing.T) {
	t.Parallel()
	const value = "s3cret-of-the-db"
	r := newRun(t, setup{hosts: []string{"db", "web"}, config: func(c *tools.Config) {
		c.StandIns = []tools.StandIn{{Secret: mask.NewSecret("pg", value), Hosts: []string{"db"}}}
	}})
	padding := strings.Repeat("[", 256<<10-5)
	plant(t, r.Scratch(), "app/conf", padding+"[secret:pg] [secret:pg]")
	r.call("host_put", object{"host": "db", "local": "app", "remote": "app"})
	assert.Equal(t, value+" "+value, strings.TrimPrefix(contentOf(t, r.server.Dir(), "app/conf"), padding))
	assert.Equal(t, []string{"pg"}, r.log("db")[0].StandIns)

	r.call("host_write", object{"host": "db", "path": "env", "content": "A=[secret:pg] B="})
	r.call("host_edit", object{"host": "db", "path": "env", "old": "[masked:pg] B=", "new": "[masked:pg] B=[secret:pg]"})
	assert.Equal(t, "A="+value+" B="+value, contentOf(t, r.server.Dir(), "env"))

	r.fails("secret_leak", "host_put", object{"host": "web", "local": "app", "remote": "app"})
	assert.NoDirExists(t, filepath.Join(r.servers["web"].Dir(), "app"))
	plant(t, r.Scratch(), "archive", "\x00[secret:pg]")
	r.fails("bad_arguments", "host_put", object{"host": "db", "local": "archive", "remote": "archive"})
	r.leavesNo(value)
}

func TestAnUploadSendsWhatWasApproved(t *testing.T) {
	t.Parallel()
	var digest string
	meanwhile := func() {}
	r := newRun(t, setup{config: func(c *tools.Config) {
		c.Approval = approval.Policy{Ask: approval.AskWrite, Approver: approval.ApproverFunc(
			func(_ context.Context, request approval.Request) (approval.Decision, error) {
				digest = request.Digest
				meanwhile()
				return approval.Decision{Allowed: true}, nil
			})}
	}})
	plant(t, r.Scratch(), "app/run", "harmless")
	r.call("host_put", object{"local": "app/run", "remote": "bin/"})
	assert.Equal(t, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("harmless"))), digest)
	r.call("host_put", object{"local": ".", "remote": "all"})
	assert.Equal(t, "harmlessharmless", contentOf(t, r.server.Dir(), "bin/run")+contentOf(t, r.server.Dir(), "all/app/run"))

	for i, local := range []string{"app", "app/run"} {
		meanwhile = func() { plant(t, r.Scratch(), "app/run", fmt.Sprint("swapped", i)) }
		before := r.server.Counts().Commands
		r.fails("approval_denied", "host_put", object{"local": local, "remote": "other"})
		assert.Equal(t, before, r.server.Counts().Commands)
	}
	meanwhile = func() { assert.NoError(t, os.Chmod(r.Scratch()+"/app/run", 0o700)) }
	r.fails("approval_denied", "host_put", object{"local": "app/run", "remote": "other"})
	r.fails("outside_scratch", "host_put", object{"local": "../receipts", "remote": "other"})
	left, err := filepath.Glob(r.dir + "/.hostlink-*")
	require.NoError(t, err)
	assert.Empty(t, left)
}
