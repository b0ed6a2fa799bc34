//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// fileTargets lists what hostlink promises about small files, and about copies onto
// what is there already.
func fileTargets(sc scale) table {
	bulk, files := sc.of(256*mib), sc.of(5000)
	millis, speed := unit{}, rate(bulk)
	onto := " of " + byteCount(bulk) + " onto a file that exists, near"
	again := fmt.Sprintf("`host_put` of %d files of 4 KiB again, one changed, far", files)
	return table{"Copying again", besidePeers(), []row{
		{again, 3, millis, putAgain(files), fasterBy(2)},
		{"`host_get`" + onto, 5, speed, copyOnto(get, bulk), fasterBy(2)},
		{"`host_put`" + onto, 5, speed, copyOnto(put, bulk), fasterBy(2)},
	}}
}

// smallOnBothLinks does a task of 1 KiB on both links. The difference is its round trips.
func smallOnBothLinks(work func(caller, int) task) sides {
	return func(s *scene) []side {
		return []side{timed("", work(s.caller(route{far: true}), kib)), timed("near", work(s.caller(route{}), kib))}
	}
}

func smallCopy(d direction) sides { return paused(smallOnBothLinks(copyOf(d, (*scene).file))) }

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

// copyOnto replaces a file of the same size, with other content.
func copyOnto(d direction, size int) sides {
	return func(s *scene) []side {
		c := s.caller(route{})
		c.content = random
		from := c.origin(d, (*scene).file, size)
		_, dir := d.ends(c.scratch(), s.remote)
		onto := func(send func(to string)) task {
			return func() step {
				to := s.file(dir, random, size)
				return step{func() { send(to) }, func() {
					s.expectCopy(to, from)
					check(os.Remove(to))
				}}
			}
		}
		return []side{
			timed("", onto(func(to string) {
				local, remote := d.ends(from, to)
				c.call("host_"+string(d), args{"local": local, "remote": remote})
			})),
			timed("`scp`", onto(func(to string) { scp(s, openSSH{}, d, from, to) })),
		}
	}
}
