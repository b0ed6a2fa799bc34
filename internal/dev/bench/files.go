//go:build linux

package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// fileTargets lists what hostlink promises about copies onto what is there already.
func fileTargets(sc scale) table {
	bulk, files := sc.of(256*mib), sc.of(5000)
	millis, speed := unit{}, rate(bulk)
	onto := " of " + byteCount(bulk) + " onto a file that exists, near"
	again := fmt.Sprintf("`host_put` of %d files of 4 KiB again, one changed, far", files)
	return table{"Copying again", besidePeers(), []row{
		{again, 3, millis, putAgain(files), fasterBy(2)},
		{"`host_get`" + onto, 3, speed, copyOnto(get, bulk), fasterBy(2)},
		{"`host_put`" + onto, 3, speed, copyOnto(put, bulk), fasterBy(2)},
		{"`host_get`" + onto + ", tmpfs", 3, speed, onTmpfs(copyOnto(get, bulk)), fasterBy(2)},
		{"`host_put`" + onto + ", tmpfs", 3, speed, onTmpfs(copyOnto(put, bulk)), fasterBy(2)},
	}}
}

// smallFileTargets counts the round trips of each file tool, which sudo must not add to.
func smallFileTargets() (rows []row) {
	for _, tool := range []struct {
		name  string
		work  func(caller, int) task
		trips int
	}{
		{"host_edit", caller.edit, 2},
		{"host_write", caller.write, 1},
		{"host_put", copyOf(put, (*scene).file), 1},
		{"host_get", copyOf(get, (*scene).file), 1},
	} {
		name, limit := "`"+tool.name+"` of 1 KiB", roundTrips(tool.trips)
		rows = append(rows,
			row{name + ", paused, far", 5, unit{}, paused(smallOnBothLinks(tool.work, false)), limit},
			row{name + " with sudo, paused, far", 5, unit{}, paused(smallOnBothLinks(tool.work, true)), limit})
	}
	return rows
}

// smallOnBothLinks does a task of 1 KiB on both links. The difference is its round trips.
func smallOnBothLinks(work func(caller, int) task, sudo bool) sides {
	return func(s *scene) []side {
		on := func(r route) task {
			c := s.caller(r)
			if c.sudo = sudo; sudo { // the first two calls give the password
				c.run("true")
				c.run("true")
			}
			return work(c, kib)
		}
		return []side{timed("", on(route{far: true})), timed("near", on(route{}))}
	}
}

// onTmpfs keeps the files of both sides in memory.
func onTmpfs(of sides) sides {
	return func(s *scene) []side {
		dir := s.folder(filepath.Join("/dev/shm", "hostlink-bench-"+rand.Text()))
		s.cleanup(func() { check(os.RemoveAll(dir)) })
		s.local, s.remote = s.folder(s.fresh(dir)), s.folder(s.fresh(dir))
		return of(s)
	}
}

func putAgain(count int) sides {
	return func(s *scene) []side {
		c := s.caller(route{far: true})
		from, o := c.origin(put, (*scene).tree, count), openSSH{route: route{far: true}}
		changing := filepath.Join(from, must(os.ReadDir(from))[0].Name())
		again := func(send func(to string)) task {
			to := s.fresh(s.remote)
			send(to)
			return func() step {
				check(os.WriteFile(changing, []byte(s.bytes(random, 4*kib)), 0))
				return step{func() { send(to) }, func() { s.expectCopy(to, from) }}
			}
		}
		return []side{
			timed("", again(func(to string) { c.call("host_put", args{"local": from, "remote": to}) })),
			timed("`rsync -ac`", again(func(to string) {
				output(s.ctx, "rsync", "-ac", "-e", strings.Join(o.with("ssh"), " "), from+"/", o.host()+":"+to)
			})),
		}
	}
}

// putTwice times the second upload of a folder, which has nothing to send.
func (c caller) putTwice(count int) task {
	from, to := c.origin(put, (*scene).tree, count), c.fresh(c.remote)
	send := func() { c.call("host_put", args{"local": from, "remote": to}) }
	send()
	return func() step { return step{send, func() { c.expectCopy(to, from) }} }
}

// copyOnto replaces a file that is on the disk with other random bytes, as many.
func copyOnto(d direction, size int) sides {
	return func(s *scene) []side {
		c := s.caller(route{})
		c.content = random
		sources := [2]string{c.origin(d, (*scene).file, size), c.origin(d, (*scene).file, size)}
		_, dir := d.ends(c.scratch(), s.remote)
		to, copies := s.file(dir, random, size), 0
		onto := func(send func(from string)) task {
			return func() step {
				from := sources[copies%2]
				copies++
				output(s.ctx, "sync", to)
				return step{func() { send(from) }, func() { s.expectCopy(to, from) }}
			}
		}
		return []side{
			timed("", onto(func(from string) {
				local, remote := d.ends(from, to)
				c.call("host_"+string(d), args{"local": local, "remote": remote})
			})),
			timed("`scp`", onto(func(from string) { scp(s, openSSH{}, d, from, to) })),
		}
	}
}
