//go:build lab

package tools_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

// labFolder makes a folder on the server, and runs setup there as root. state describes all in it.
func labFolder(t *testing.T, name, setup string) (dir string, state func() string) {
	t.Helper()
	dir = "/var/check-" + name
	t.Cleanup(func() { lab.Root(t, "rm -rf "+dir) })
	lab.Root(t, "mkdir "+dir+"; cd "+dir+"; "+setup)
	return dir, func() string {
		return lab.Root(t, "cd "+dir+`; find . -printf '%p %M %u:%g %n %l\n' -type f -exec sha256sum {} \; | sort`)
	}
}

func TestLabACheckStopsAnAgentThatBreaksNginx(t *testing.T) {
	t.Parallel()
	dir, state := labFolder(t, "nginx", `mkdir conf.d
		echo "pid /run/check.pid; error_log stderr; events {} http { access_log off; client_body_temp_path /run;
			proxy_temp_path /run; fastcgi_temp_path /run; uwsgi_temp_path /run; scgi_temp_path /run;
			include conf.d/*; }" >nginx.conf
		echo 'server { listen 127.0.0.1:8081 default_server; }' >conf.d/site; chmod 600 conf.d/site`)
	before, r := state(), runInLab(t, lab.Host{})
	edit := func(replacement string) object {
		return object{
			"path": dir + "/conf.d/site", "old": "; }", "new": replacement, "sudo": true,
			"check": "nginx -t -e stderr -c " + dir + "/nginx.conf",
		}
	}
	assert.Contains(t, r.fails("check_failed", "host_edit", edit("; rot /srv; }")), `unknown directive "rot"`)
	assert.Equal(t, before, state())

	r.call("host_edit", edit("; root /srv; }")) // a copy of the old file would be a second default_server
	assert.Contains(t, lab.Root(t, "cat "+dir+"/conf.d/site"), "root /srv;")
	r.call("host_undo", nil)
	assert.Equal(t, before, state())
	assert.True(t, r.log("server")[2].Sudo)
}

func TestLabCheckAndUndoOnEachKindOfServer(t *testing.T) {
	t.Parallel()
	for name, way := range map[string]struct {
		host lab.Host
		sudo bool
	}{
		"sudo":       {lab.Host{}, true},
		"requiretty": {lab.Host{Account: "ttysudo"}, true},
		"dropbear":   {lab.Host{Account: "busy", Port: lab.Dropbear}, false},
		"onesession": {lab.Host{Account: "plain", Port: lab.OneSession}, false},
		"sftp":       {lab.Host{Account: "sftponly"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			owner, hasShell := "nobody:adm", name != "sftp"
			if !way.sudo {
				owner = way.host.Account + ":"
			}
			dir, state := labFolder(t, name, `mkdir -p www/sub; printf 'a\r\n\377' >conf; head -c 9000 /dev/urandom >www/a
				ln -s ../a www/sub/link; chown -hR `+owner+` .; chmod 640 conf; chmod 4750 www/a`)
			before, r := state(), runInLab(t, way.host)
			plant(t, r.Scratch(), "site/a", "new")
			plant(t, r.Scratch(), "site/new/b", "new")
			if hasShell {
				r.fails("check_failed", "host_write",
					object{"path": dir + "/conf", "content": "b", "mode": "0444", "sudo": way.sudo, "check": "false"})
				require.Equal(t, before, state())
			}
			changes := []struct {
				tool string
				args object
			}{
				{"host_put", object{"local": "site", "remote": dir + "/www", "delete": hasShell}},
				{"host_move", object{"path": dir + "/conf", "to": dir + "/www/a"}},
				{"host_write", object{"path": dir + "/www/a", "content": "b", "mode": "0600"}},
				{"host_delete", object{"path": dir + "/www/a"}},
				{"host_delete", object{"path": dir + "/www", "recursive": true}},
			}
			if !hasShell {
				changes = changes[:4]
			}
			for _, change := range changes {
				change.args["sudo"] = way.sudo
				require.NotEmpty(t, r.call(change.tool, change.args)["change"], change)
			}
			for range changes {
				r.call("host_undo", nil)
			}
			assert.Equal(t, before, state())
		})
	}
}

func TestLabAFailedCheckOnAFullDisk(t *testing.T) {
	t.Parallel()
	dir, _ := labFolder(t, "full", `mount -t tmpfs -o size=64k none .; cd "$PWD"; head -c 8000 /dev/urandom >f`)
	t.Cleanup(func() { lab.Root(t, "umount "+dir) })
	before := lab.Root(t, "sha256sum "+dir+"/f")
	runInLab(t, lab.Host{}).fails("check_failed", "host_write", object{
		"path": dir + "/f", "content": strings.Repeat("x", 8000), "sudo": true, "check": "cat /dev/zero >" + dir + "/log",
	})
	assert.Equal(t, before+"f\nlog\n", lab.Root(t, "sha256sum "+dir+"/f; ls -A "+dir))
}

// A muted connection drops what is sent, and stays open.
type muted struct {
	net.Conn
	on *atomic.Bool
}

func (m muted) Write(p []byte) (int, error) {
	if m.on.Load() {
		return len(p), nil
	}
	return m.Conn.Write(p)
}

func TestLabTheServerTakesBackACheckedWriteOnceTheLinkFallsSilent(t *testing.T) {
	t.Parallel()
	dir, _ := labFolder(t, "silent", "echo old >f; chown -R admin .")
	var silent atomic.Bool
	r := newRun(t, setup{link: func(c *targethost.Config) {
		*c = lab.Config(t, lab.Host{})
		c.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			return muted{conn, &silent}, err
		}
	}})
	failure := make(chan error)
	go func() {
		_, err := r.Call(t.Context(), "host_write", json.RawMessage(fmt.Sprintf(
			`{"path":"%s/f","content":"new\n","check":"cd %[1]s; cp f seen; until [ -e pass ]; do sleep 0.1; done"}`, dir)))
		failure <- err
	}()
	holds := func(name, want string) func() bool {
		return func() bool { return lab.Root(t, "cat "+dir+"/"+name+" 2>/dev/null || :") == want }
	}
	require.Eventually(t, holds("seen", "new\n"), time.Minute, 100*time.Millisecond)
	silent.Store(true)
	lab.Root(t, "touch "+dir+"/pass")
	require.Error(t, <-failure, "the check has passed, but the server was not told")
	require.Eventually(t, holds("f", "old\n"), time.Minute, 100*time.Millisecond)
}

func TestLabCheckAndUndoWithBusyBoxAndNoBash(t *testing.T) {
	t.Parallel()
	for _, sh := range []string{"busybox", "dash"} {
		bin := t.TempDir()
		require.NoError(t, exec.Command("/usr/bin/busybox", "--install", "-s", bin).Run())
		require.NoError(t, os.Remove(bin+"/sh"))
		require.NoError(t, os.Symlink("/usr/bin/"+sh, bin+"/sh"))
		r := newRun(t, setup{server: hosttest.Options{Shell: bin + "/sh", Env: []string{"PATH=" + bin}}})
		top := plantSite(t, r)
		before := snapshot(t, top)
		r.fails("check_failed", "host_write", object{"path": "w/conf", "content": "b", "check": "false"})
		r.fails("check_failed", "host_write", object{"path": "w/new/f", "content": "b", "check": "false"})
		require.Equal(t, before, snapshot(t, top), sh)
		r.call("host_write", object{"path": "w/conf", "content": "b", "check": "sleep 1.1"}) // past a heartbeat
		r.call("host_put", object{"local": "site", "remote": "w/www", "delete": true})
		r.call("host_delete", object{"path": "w", "recursive": true})
		for range 3 {
			r.call("host_undo", nil)
		}
		assert.Equal(t, before, snapshot(t, top), sh)
	}
}
