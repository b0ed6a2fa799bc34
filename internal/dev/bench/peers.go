//go:build linux

package main

import "strings"

// sides sets a row up. hostlink's side comes first, and then the peer that the
// target names.
type sides = func(*scene) []side

const warmSSH = "`ssh`, ControlMaster"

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
			timed("`ssh cat`, ControlMaster", answering(read(path), func() string { return s.ssh(o, "cat "+path, "") })),
		}
	}
}

func smallWrite(r route, count int) sides {
	return func(s *scene) []side {
		o := s.master(r)
		peer := s.storing(text, 4*kib, func(data, to string) { s.ssh(o, "cat >"+to, data) })
		return []side{
			timed("", repeated(s.caller(r).write(4*kib), count, 1)),
			timed("`ssh 'cat >file'`, ControlMaster", repeated(peer, count, 1)),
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
		return []side{
			timed("", c.copy(d, from)),
			c.peerCopy("`scp`", scp, openSSH{route: r}, d, from),
			c.peerCopy("`scp`, tuned", scp, s.tuned(r), d, from),
		}
	}
}

func folderCopy(r route, d direction, count int) sides {
	return func(s *scene) []side {
		c, tuned := s.caller(r), s.tuned(r)
		from := c.origin(d, (*scene).tree, count)
		return []side{
			timed("", c.copy(d, from)),
			c.peerCopy("`rsync -a`", rsync, openSSH{route: r}, d, from),
			c.peerCopy("`rsync -a`, tuned", rsync, tuned, d, from),
			c.peerCopy("`tar` over `ssh`, tuned", tar, tuned, d, from),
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
			timed("`ssh cat >file`, ControlMaster", peer(s.master(r))),
			timed("`ssh cat >file`, tuned", peer(s.tuned(r))),
		}
	}
}

// extras are the parts of a command that must not travel in its line.
type extras struct{ sudo, env, stdin bool }

// runWith checks that each extra arrived. ssh has no private way to pass a
// variable, so there it is part of the line.
func runWith(e extras) sides {
	arguments := args{"command": `id -un; echo "$WORD"; cat`, "sudo": e.sudo}
	line, input, want := "sh -c '"+arguments["command"].(string)+"'", "", []string{account, "", ""}
	if e.env {
		arguments["env"], line, want[1] = args{"WORD": "word"}, "env WORD=word "+line, "word"
	}
	if e.stdin {
		arguments["stdin"], input, want[2] = "input", "input", "input"
	}
	if e.sudo {
		line, input, want[0] = "sudo -kS "+line, password()+"\n"+input, "root"
	}
	return func(s *scene) []side {
		far, answer := route{far: true}, strings.Join(want, "\n")
		ours := func(c caller) task {
			return answering(answer, func() string { return c.call("host_run", arguments).stdout() })
		}
		o := s.master(far)
		return []side{
			timed("", ours(s.caller(far))),
			timed("near", ours(s.caller(route{}))),
			timed(warmSSH, answering(answer, func() string { return s.ssh(o, line, input) })),
		}
	}
}

func shellAnswer(r route) sides {
	return func(s *scene) []side { return []side{timed("", s.caller(r).ask(1))} }
}
