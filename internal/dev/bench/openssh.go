//go:build linux

package main

import (
	"os"
	"slices"
	"strings"
)

const fastCipher = "-oCiphers=aes128-gcm@openssh.com"

// An openSSH is a set-up of OpenSSH's client. The zero value connects anew each
// time, near, with its default cipher.
type openSSH struct {
	route
	extra []string
}

// master returns a set-up whose connection is already there.
func (s *scene) master(r route, extra ...string) openSSH {
	socket := s.fresh(s.local)
	o := openSSH{r, append(extra, "-oControlPath="+socket)}
	s.background(command(s.ctx, o.with("ssh", "-M", "-N", o.host())...))
	s.await(func() { must(os.Stat(socket)) })
	// Should the master fail, ssh must not connect anew in silence and look slow.
	o.extra = append(o.extra, "-oProxyCommand=false")
	output(s.ctx, o.command("true")...)
	return o
}

// tuned is the fastest set-up for bulk that needs no other software.
func (s *scene) tuned(r route) openSSH { return s.master(r, fastCipher) }

// with returns the arguments of ssh or scp.
func (o openSSH) with(program string, args ...string) []string {
	return slices.Concat([]string{
		program, "-Fnone", "-oBatchMode=yes", "-oUser=" + account, "-oPort=" + o.port(),
		"-oIdentityFile=" + keyFile(), "-oIdentitiesOnly=yes", "-oUserKnownHostsFile=" + knownHostsFile(), "-oUpdateHostKeys=no",
	}, o.extra, args)
}

func (o openSSH) command(line string) []string { return o.with("ssh", o.host(), line) }

// ssh runs a line on the server, and returns what it printed.
func (s *scene) ssh(o openSSH, line, stdin string) string {
	cmd := command(s.ctx, o.command(line)...)
	if stdin != "" {
		cmd.Stdin = strings.NewReader(stdin)
	}
	return finish(cmd)
}

// into runs a program with its output going straight to a new file.
func (s *scene) into(path string, argv ...string) {
	f := must(os.Create(path))
	defer f.Close()
	cmd := command(s.ctx, argv...)
	cmd.Stdout = f
	finish(cmd)
}

// A direction is a copy's, under the name that the tools and the CLI give it.
type direction string

const (
	put direction = "put"
	get direction = "get"
)

// ends puts a local and a remote thing in the order from, to. Being a swap or
// nothing, it also turns from, to back into local, remote.
func (d direction) ends(local, remote string) (from, to string) {
	if d == put {
		return local, remote
	}
	return remote, local
}

// A copier copies between the two machines with a peer's tools.
type copier func(s *scene, o openSSH, d direction, from, to string)

func scp(s *scene, o openSSH, d direction, from, to string) {
	fromHost, toHost := d.ends("", o.host()+":")
	output(s.ctx, o.with("scp", "-q", fromHost+from, toHost+to)...)
}

func rsync(s *scene, o openSSH, d direction, from, to string) {
	fromHost, toHost := d.ends("", o.host()+":")
	output(s.ctx, "rsync", "-a", "-e", strings.Join(o.with("ssh"), " "), fromHost+from+"/", toHost+to)
}

func tar(s *scene, o openSSH, d direction, from, to string) {
	pack := []string{"tar", "-cf-", "-C", from, "."}
	unpack := []string{"tar", "-xf-", "-C", s.folder(to)}
	if d == put {
		unpack = o.command(strings.Join(unpack, " "))
	} else {
		pack = o.command(strings.Join(pack, " "))
	}
	pipe(command(s.ctx, pack...), command(s.ctx, unpack...))
}
