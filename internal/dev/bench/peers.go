//go:build linux

package main

import (
	"strings"
	"sync"
	"time"
)

// sides sets a row up. hostlink's side comes first, and then the peer that the
// target names.
type sides = func(*scene) []side

// warmSSH is ssh over a ControlMaster that is up.
const warmSSH = "`ssh -S`"

func (s *scene) sshEcho(o openSSH) task {
	return s.echoing(func(line string) string { return s.ssh(o, line, "") })
}

// warmRun times count commands in a row. With one, the other side's turn is a
// pause in which hostlink can get ready, as it can while a model thinks.
func warmRun(r route, count int) sides {
	return func(s *scene) []side {
		return []side{
			timed("", repeated(s.caller(r).echo(0), count, 1)),
			timed(warmSSH, repeated(s.sshEcho(s.master(r)), count, 1)),
		}
	}
}

// coldRun stops the clock at the first answer, since a run then goes on.
func coldRun(r route) sides {
	return func(s *scene) []side {
		first := s.echoing(func(line string) string {
			a := agent{dir: s.fresh(s.local)}
			s.cleanup(a.expectReceipt)
			session, _ := s.overStdio(r, a.dir)
			a.send = s.sender(session)
			return a.run(line)
		})
		return []side{timed("", first), timed("`ssh`", s.sshEcho(openSSH{route: r}))}
	}
}

func smallRead(r route) sides {
	return func(s *scene) []side {
		c, o, path := s.caller(r), s.master(r), s.file(s.remote, text, 4*kib)
		return []side{
			timed("", answering(read(path), func() string { return c.readAll("host_read", args{"path": path}) })),
			timed(warmSSH, answering(read(path), func() string { return s.ssh(o, "cat "+path, "") })),
		}
	}
}

func smallWrite(r route, count int) sides {
	return func(s *scene) []side {
		o := s.master(r)
		peer := s.storing(text, 4*kib, func(data, to string) { s.ssh(o, "cat >"+to, data) })
		return []side{
			timed("", repeated(s.caller(r).write(4*kib), count, 1)),
			timed(warmSSH, repeated(peer, count, 1)),
		}
	}
}

// peerCopy reads the same source as hostlink, and writes into the same folder.
func (c caller) peerCopy(name string, with copier, o openSSH, d direction, from string) side {
	return timed(name, c.copyWith(d, from, func(to string) { with(c.scene, o, d, from, to) }))
}

func fileCopy(r route, d direction, size int) sides {
	return func(s *scene) []side {
		c := s.caller(r)
		from := c.origin(d, (*scene).file, size)
		peers := []side{
			c.peerCopy("`scp`", scp, openSSH{route: r}, d, from),
			c.peerCopy("`scp`, tuned", scp, s.tuned(r), d, from),
		}
		for i := range peers {
			if r.far { // scp's window alone sets its pace, so one sample is as good as three
				peers[i].sample = sync.OnceValue(peers[i].sample)
			}
		}
		return append([]side{timed("", c.copy(d, from))}, peers...)
	}
}

func folderCopy(r route, d direction, count int) sides {
	return func(s *scene) []side {
		c := s.caller(r)
		from := c.origin(d, (*scene).tree, count)
		return []side{
			timed("", c.copy(d, from)),
			c.peerCopy("`rsync -a`", rsync, openSSH{route: r}, d, from),
			c.peerCopy("`tar` over `ssh`, tuned", tar, s.tuned(r), d, from),
		}
	}
}

func printed(r route, size int) sides {
	return func(s *scene) []side {
		path := s.file(s.remote, text, size)
		peer := func(o openSSH) task {
			return s.copying(path, s.local, func(to string) { s.into(to, o.command("cat "+path)...) })
		}
		return []side{
			timed("", s.caller(r).printFile(path)),
			timed(warmSSH, peer(s.master(r))),
			timed("`ssh`, tuned", peer(s.tuned(r))),
		}
	}
}

// extras are the parts of a command that must not travel in its line.
type extras struct{ sudo, env, stdin bool }

// forms returns the same work as a call and for ssh, and the answer that shows that
// each extra arrived. ssh has no private way to pass a variable, so there it is part of the line.
func (e extras) forms() (arguments args, line, input, answer string) {
	arguments = args{"command": `id -un; echo "$WORD"; cat`, "sudo": e.sudo}
	line, input, want := "sh -c '"+arguments["command"].(string)+"'", "", []string{account, "", ""}
	if e.env {
		arguments["env"], line, want[1] = args{"WORD": "word"}, "env WORD=word "+line, "word"
	}
	if e.stdin {
		arguments["stdin"], input, want[2] = "input", "input", "input"
	}
	if e.sudo {
		line, input, want[0] = "sudo -S "+line, password()+"\n"+input, "root"
	}
	return arguments, line, input, strings.Join(want, "\n")
}

// runWith times a command with extras.
func runWith(r route, e extras) sides {
	arguments, line, input, answer := e.forms()
	return runBeside(r, arguments, line, input, answer)
}

// uname times the smallest command that starts a program.
func uname(r route) sides {
	return runBeside(r, args{"command": "uname -s"}, "uname -s", "", "Linux\n")
}

func runBeside(r route, arguments args, line, input, answer string) sides {
	return func(s *scene) []side {
		c, o := s.caller(r), s.master(r)
		return []side{
			timed("", answering(answer, func() string { return c.call("host_run", arguments).stdout() })),
			timed(warmSSH, answering(answer, func() string { return s.ssh(o, line, input) })),
		}
	}
}

// farAndNear runs a command with extras on both links. The difference is its round trips.
func farAndNear(e extras) sides {
	return func(s *scene) []side {
		arguments, _, _, answer := e.forms()
		on := func(c caller) task {
			return answering(answer, func() string { return c.call("host_run", arguments).stdout() })
		}
		return []side{timed("", on(s.caller(route{far: true}))), timed("near", on(s.caller(route{})))}
	}
}

// paused leaves 200 ms before each sample, which is far less than a model takes.
func paused(of sides) sides {
	return func(s *scene) []side {
		all := of(s)
		for i, one := range all {
			all[i].sample = func() float64 {
				time.Sleep(200 * time.Millisecond)
				return one.sample()
			}
		}
		return all
	}
}

func shellAnswer(r route) sides {
	return func(s *scene) []side { return []side{timed("", s.caller(r).ask(1))} }
}
