//go:build lab

package targethost_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/internal/dev/testkit"
	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
	"github.com/hostlink-sdk/hostlink/targethost/linkevent"
)

// A labPlace is a place in the lab, whose scripts run as the files' user.
type labPlace struct {
	place
	root   func(script string) string
	extras *atomic.Int32 // further connections
}

func openLabPlace(t *testing.T, host lab.Host, sudo bool) labPlace {
	t.Helper()
	config, extras := lab.Config(t, host), new(atomic.Int32)
	user := config.Address.User
	config.Workdir = "/home/" + user + "/files-" + rand.Text()
	config.Observe = func(event linkevent.Event) {
		if event.Kind == linkevent.ExtraConnection {
			extras.Add(1)
		}
	}
	lab.Root(t, fmt.Sprintf("install -d -o %s -g %[1]s %s", user, config.Workdir))
	t.Cleanup(func() { lab.Root(t, "rm -rf "+config.Workdir) })
	files := connect(t, config).Files()
	if sudo {
		files, user = files.Sudo(), "root"
	}
	root := func(script string) string { return lab.Root(t, "cd "+config.Workdir+"\n"+script) }
	return labPlace{place{files, t, func(script string) string {
		return root(fmt.Sprintf("setpriv --reuid %s --regid %[1]s --init-groups sh -ec %s", user, remote.Quote(script)))
	}}, root, extras}
}

func TestLabFiles(t *testing.T) {
	for name, host := range map[string]lab.Host{
		"no SFTP": {Port: lab.NoSFTP}, "SFTP only": {Port: lab.SFTPOnly}, "one session": {Port: lab.OneSession},
		"Dropbear": {Account: "busy", Port: lab.Dropbear}, "noisy": {Account: "noisy"}, "tcsh": {Account: "cshy"},
		"sudo": {}, "sudo with requiretty": {Account: "ttysudo"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var p labPlace
			var only []string
			switch name {
			case "no SFTP", "SFTP only":
			case "sudo", "Dropbear": // the view adds many calls, and no new script
				only = []string{"names", "keeps", "whole", "edit", "move and delete", "one file", "folder", "merge",
					"lines", "again", "mirror"}
			default: // these differ only in how a script starts
				only = []string{"names", "merge", "one file"}
			}
			outer := t
			filesSuite(t, func(t *testing.T) (hostfs.Files, func(string) string) {
				t.Helper()
				if p.root == nil { // one sign-in serves the whole suite
					p = openLabPlace(outer, host, strings.HasPrefix(name, "sudo"))
				}
				p.root("find . -mindepth 1 -delete")
				return p.Files, p.sh
			}, only...)
		})
	}
}

func eachLabBackend(t *testing.T, test func(p labPlace)) {
	t.Helper()
	for name, host := range map[string]lab.Host{"shell": {}, "SFTP": {Port: lab.SFTPOnly}} {
		t.Run(name, func(t *testing.T) { test(openLabPlace(t, host, false)) })
	}
}

func TestLabFilesKeepWhatARenameWouldLose(t *testing.T) {
	eachLabBackend(t, func(p labPlace) {
		p.sh("mkdir shut; for f in group others bound source shut/file readonly; do echo old >$f; done; chmod 555 shut; chmod 444 readonly")
		p.root("chmod 640 group; chgrp mail group; chown mail others; chmod 666 others; mount --bind source bound")
		defer p.root("umount bound")
		p.root("mkdir frozen; mount -t tmpfs none frozen; touch frozen/bound; mount -o remount,ro frozen; mount --bind source frozen/bound")
		defer p.root("umount frozen/bound frozen")
		p.write("frozen/bound", "in a read-only mount", hostfs.WriteOptions{})
		assert.Equal(p.t, "in a read-only mount", p.root("cat source"))
		const facts = "stat -c '%n %a %U %G' group others source shut/file"
		before := p.root(facts)
		for _, name := range []string{"group", "others", "bound", "shut/file"} {
			p.write(name, "new\n", hostfs.WriteOptions{})
		}
		assert.Equal(p.t, before, p.root(facts))
		assert.Equal(p.t, strings.Repeat("new\n", 4), p.root("cat group others source shut/file; find . -name '.hostlink-*'"))

		for _, name := range []string{"readonly", "shut/new", "/etc/new/file"} {
			_, err := p.Write(p.t.Context(), name, strings.NewReader("x"), hostfs.WriteOptions{})
			require.ErrorIs(p.t, err, targethost.ErrPermissionDenied, name)
		}
		require.ErrorIs(p.t, p.Read(p.t.Context(), "/etc/shadow", io.Discard), targethost.ErrPermissionDenied)
		p.root("mkdir -m 711 closed")
		_, err := p.List(p.t.Context(), "closed")
		require.ErrorIs(p.t, err, targethost.ErrPermissionDenied)
	})
}

func TestLabFilesUnderSudoKeepTheOwnerAndTheAccountsHome(t *testing.T) {
	p := openLabPlace(t, lab.Host{}, true)
	p.root("mkdir tree; for f in file tree/file; do echo old >$f; chown mail:news $f; chmod 2750 $f; done")
	here := t.TempDir()
	shellIn(t, here)("echo new >file; touch fresh; chmod 644 fresh; chown 1234 fresh")
	p.write("file", "new\n", hostfs.WriteOptions{})
	_, err := p.Put(t.Context(), here, "tree", hostfs.CopyOptions{})
	require.NoError(t, err)
	assert.Equal(t, "2750 mail:news 4\n2750 mail:news 4\n644 root:root 0\n", p.root("stat -c '%a %U:%G %s' file tree/file tree/fresh"))
	assert.Equal(t, p.root("cat /home/admin/.bashrc"), p.read("~/.bashrc"))
}

func TestLabFilesOnAFullDisk(t *testing.T) {
	eachLabBackend(t, func(p labPlace) {
		p.root("mkdir small; mount -t tmpfs -o size=1m,mode=777 none small")
		defer p.root("umount -l small")
		p.sh("cd small; echo old >file; echo old >linked; ln linked twin; head -c 2000000 /dev/zero >../large")
		tooMuch, fitsOnce := noise(3<<20), noise(700<<10)
		write := func(name string, data []byte, options hostfs.WriteOptions) error {
			_, err := p.Write(p.t.Context(), name, bytes.NewReader(data), options)
			require.ErrorIs(p.t, err, hostfs.ErrNoSpace, name)
			return err
		}
		require.ErrorContains(p.t, write("small/file", tooMuch, hostfs.WriteOptions{}), "is whole")
		require.ErrorContains(p.t, write("small/linked", tooMuch, hostfs.WriteOptions{}), "is whole")
		require.ErrorContains(p.t, write("small/file", fitsOnce, hostfs.WriteOptions{Append: true}), "is whole")
		here := p.t.TempDir()
		require.NoError(p.t, os.WriteFile(here+"/file", tooMuch, 0o600))
		_, err := p.Put(p.t.Context(), here, "small", hostfs.CopyOptions{})
		require.ErrorIs(p.t, err, hostfs.ErrNoSpace)
		require.Error(p.t, p.Move(p.t.Context(), "large", "small/file"))
		p.root("mount -o remount,nr_inodes=$(df --output=iused small | tail -1 | tr -d ' ') small")
		require.ErrorContains(p.t, write("small/file", []byte("no inode"), hostfs.WriteOptions{}), "is whole")
		p.root("mount -o remount,nr_inodes=99 small")
		assert.Equal(p.t, "old\nold\nfile\nlinked\ntwin\n", p.sh("test -f large; cd small; cat file twin; ls -A"))

		p.sh("cd small; echo old >listed; setfacl -m u:mail:rw listed; echo old >theirs")
		p.root("chgrp root small/theirs")
		for _, name := range []string{"file", "linked", "listed", "theirs"} {
			require.ErrorContains(p.t, write("small/"+name, fitsOnce, hostfs.WriteOptions{}), "is whole")
			assert.Equal(p.t, "old\n", p.sh("cat small/"+name+"; find small -name '.hostlink-*'"))
		}
	})
}

func TestLabOverSFTPADiskThatCannotTakeARefillChangesNothing(t *testing.T) {
	p := openLabPlace(t, lab.Host{Port: lab.SFTPOnly}, false)
	p.root("mkdir small; mount -t tmpfs -o size=1m,mode=777 none small")
	defer p.root("umount -l small")
	p.sh("echo old >small/file; chmod 640 small/file")
	_, err := p.Write(t.Context(), "small/file", bytes.NewReader(noise(700<<10)), hostfs.WriteOptions{})
	require.ErrorIs(t, err, hostfs.ErrNoSpace)
	assert.Equal(t, "old\n640\nfile\n", p.sh("cd small; cat file; stat -c %a file; ls -A"))

	p.root("mount -o remount,ro small")
	_, err = p.Write(t.Context(), "small/file", strings.NewReader("new"), hostfs.WriteOptions{})
	require.ErrorContains(t, err, "read-only")
}

// A countedConn adds up what it receives.
type countedConn struct {
	net.Conn
	received *atomic.Int64
}

func (c countedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.received.Add(int64(n))
	return n, err
}

func TestLabOverSFTPContentCrossesTheLinkOnce(t *testing.T) {
	host, received := lab.Host{Port: lab.SFTPOnly}, new(atomic.Int64)
	p, config := openLabPlace(t, host, false), lab.Config(t, host)
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return countedConn{conn, received}, err
	}
	files, dir, data := connect(t, config).Files(), strings.TrimSpace(p.sh("pwd")), noise(65<<20)
	p.sh("for f in refilled linked added; do echo old >$f; done; chmod 640 refilled; ln linked twin")
	const facts = "stat -c '%n %i %a' *; ls -A"
	before := p.sh(facts)
	var all errgroup.Group // the requests of one write pass between those of another
	for name, content := range map[string][]byte{"refilled": data, "linked": data[:3<<20], "added": data[:3<<20]} {
		all.Go(func() error {
			_, err := files.Write(t.Context(), dir+"/"+name, bytes.NewReader(content), hostfs.WriteOptions{Append: name == "added"})
			return err
		})
	}
	require.NoError(t, all.Wait())
	assert.Less(t, received.Load(), int64(1<<20))
	assert.Equal(t, before, p.sh(facts))
	assert.Equal(t, fmt.Sprintf("%x\n%x\n%x\n", sha256.Sum256(data), sha256.Sum256(data[:3<<20]), sha256.Sum256(append([]byte("old\n"), data[:3<<20]...))),
		p.sh("sha256sum refilled twin added | cut -c1-64"))
}

// Such a file goes to the disk as it arrives, and the old one is freed after the answer.
func TestLabALargeFileReplacesAnother(t *testing.T) {
	data, here := noise(17<<20+12345), t.TempDir()
	require.NoError(t, os.WriteFile(here+"/source", data, 0o600))
	for _, sudo := range []bool{false, true} {
		p := openLabPlace(t, lab.Host{}, sudo)
		p.sh("head -c 20000000 /dev/zero >file; chmod 666 file")
		shellIn(t, here)("head -c 20000000 /dev/zero >back")
		_, err := p.Put(t.Context(), here+"/source", "file", hostfs.CopyOptions{})
		require.NoError(t, err)
		_, err = p.Get(t.Context(), "file", here+"/back", hostfs.CopyOptions{})
		require.NoError(t, err)
		assert.Equal(t, fmt.Sprintf("%x  file\nfile\n", sha256.Sum256(data)), p.sh("sha256sum file; ls -A"))
		shellIn(t, here)("cmp source back; flock -n back true")
	}
}

func TestLabFilesTravelFarInLanes(t *testing.T) {
	data, here := noise(64<<20+12345), t.TempDir()
	require.NoError(t, os.WriteFile(here+"/source", data, 0o600))
	for name, host := range map[string]lab.Host{"sudo": {}, "one session": {Port: lab.OneSession}} {
		t.Run(name, func(t *testing.T) {
			host.Far = true
			p := openLabPlace(t, host, name == "sudo")
			_, err := p.Put(t.Context(), here+"/source", "file", hostfs.CopyOptions{})
			require.NoError(t, err)
			_, err = p.Get(t.Context(), "file", here+"/back", hostfs.CopyOptions{})
			require.NoError(t, err)
			assert.Equal(t, fmt.Sprintf("%x  file\n", sha256.Sum256(data)), p.sh("sha256sum file"))
			shellIn(t, here)("cmp source back; rm back")
			assert.Positive(t, p.extras.Load())

			// Given up, or cut short underneath, a copy leaves nothing.
			midway := func(do func()) hostfs.CopyOptions {
				return hostfs.CopyOptions{Progress: func(done, _ int64) {
					if done > 16<<20 {
						do()
						do = func() {}
					}
				}}
			}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			_, err = p.Put(ctx, here+"/source", "other", midway(cancel))
			require.ErrorIs(t, err, context.Canceled)
			_, err = p.Get(t.Context(), "file", here+"/back", midway(func() { p.sh(": >file") }))
			require.ErrorIs(t, err, hostfs.ErrChanged)
			assert.Equal(t, "file\nsource\n", p.sh("ls -A")+shellIn(t, here)("ls -A"))
		})
	}
}

func TestLabFilesAreExcludedAndDeletedAsByRsync(t *testing.T) {
	const tree = `for d in . a a/b a/build build cache.d "x y"; do mkdir -p "$d"
		for f in f.log F.LOG main.pyc .env $1; do echo "$1" >"$d/$f"; done; done`
	p, here := openLabPlace(t, lab.Host{}, false), t.TempDir()
	sh := shellIn(t, here)
	sh("mkdir source; cd source; set -- new;" + tree)
	for _, patterns := range []string{
		"*.log", "build/", "/build", "a/b", "a/*", "a/**.log", "**/b/.env", "*.py[cod] .env", "/*/f.*", "a/***", "[!a]*/", "?.log", "old",
	} {
		const prepare = "rm -rf dest; mkdir -p dest/gone/build; cd dest; touch gone/f.log gone/build/x gone/y; set -- old;" + tree
		sh(prepare)
		p.sh(prepare)
		sh("set -f; rsync -ac --delete --exclude=" + strings.ReplaceAll(patterns, " ", " --exclude=") + " source/ dest")
		_, err := p.Put(t.Context(), here+"/source", "dest", hostfs.CopyOptions{Exclude: strings.Fields(patterns), Delete: true})
		require.NoError(t, err)
		const state = "cd dest; { find .; grep -r . .; } | LC_ALL=C sort"
		assert.Equal(t, sh(state), p.sh(state), patterns)
	}
}

func TestLabAContainerSeesItsEditedConfig(t *testing.T) {
	eachLabBackend(t, func(p labPlace) {
		p.sh("echo old >config; chmod 600 config; touch inside")
		p.root("mount --bind config inside")
		defer p.root("umount inside")
		require.NoError(p.t, p.Edit(p.t.Context(), "config", func([]byte) ([]byte, error) { return []byte("newer"), nil }))
		assert.Equal(p.t, "newer", p.sh("cat inside"))
	})
}

func TestLabAFailuresCodeNeedsNoProgramsWords(t *testing.T) {
	account := sudoer(t, "")
	lab.Root(t, strings.ReplaceAll(`mkdir ~NAME/bin; echo 'PATH=~/bin:$PATH' >~NAME/.bashrc
		for p in cat cp find head ln mkdir mv readlink rm rmdir stat tail; do
			printf '#!/bin/sh\n/usr/bin/%s "$@" 2>/dev/null || { s=$?; echo Is a directory >&2; exit $s; }\n' $p >~NAME/bin/$p
		done; chmod +x ~NAME/bin/*`, "NAME", account))
	p := openLabPlace(t, lab.Host{Account: account}, false)
	p.sh("mkdir -p full/in shut; touch file secret shut/file; chmod 0 secret; chmod 555 shut; ln -s nowhere dangling; ln -s loop loop")
	p.root(`mkdir -m 700 closed; mkdir -m 1777 shared; touch shared/theirs; ln -s ../planted shared/link; chown -h mail shared/link
		mkdir frozen; mount -t tmpfs -o ro,mode=777 none frozen; mkdir -p tree/theirs; touch tree/theirs/file; chown ` + account + " tree")
	defer p.root("umount frozen")
	ctx := t.Context()
	calls := map[string]func(name string) error{
		"read":       func(name string) error { return p.Read(ctx, name, io.Discard) },
		"range":      func(name string) error { return testkit.ErrorOf(p.ReadRange(ctx, name, 1, 1)) },
		"list":       func(name string) error { return testkit.ErrorOf(p.List(ctx, name)) },
		"move":       func(name string) error { return p.Move(ctx, name, "moved") },
		"move-to":    func(name string) error { return p.Move(ctx, "file", name) },
		"delete":     func(name string) error { return p.Delete(ctx, name) },
		"delete-all": func(name string) error { return p.DeleteAll(ctx, name) },
		"write": func(name string) error {
			return testkit.ErrorOf(p.Write(ctx, name, strings.NewReader("x"), hostfs.WriteOptions{}))
		},
	}
	for want, cases := range map[string]string{
		"^not_found":                    "read no, read no/no, read dangling, range no, list no, move no, delete no",
		"^permission_denied.*its owner": "read secret, range secret, read closed/no, list closed, write shut/new, write shared/link, move shut/file, move shared/theirs, move-to shut/new, delete shut/file, delete shared/theirs, delete-all tree",
		"^permission_denied.*read-only": "write frozen/new, write frozen/a/b, move-to frozen/new",
		"^bad_arguments.*a file stands": "read file/x, list file, write file/x",
		"^bad_arguments.*not empty":     "delete full",
		"^failed.*symbolic links":       "read loop, write loop",
	} {
		for one := range strings.SplitSeq(cases, ", ") {
			verb, name, _ := strings.Cut(one, " ")
			assert.Regexp(t, want, calls[verb](name), one)
		}
	}
}
