//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A caller makes the tasks that use the tools. Each method has the shape of a
// line in the sweep's table, and ignores the size if its work has none.
type caller struct {
	*scene
	agent
	content content
}

// caller returns the usual one: text, through "hostlink mcp".
func (s *scene) caller(r route) caller { return caller{s, s.agent(mcpStdio, r), text} }

func (c caller) listHosts(int) task {
	return answering("server", func() string { return c.call("host_list", args{}).Hosts[0].ID })
}

func (c caller) echo(int) task { return c.echoing(c.run) }

// echoing has run print a word that no other call prints.
func (s *scene) echoing(run func(line string) string) task {
	return func() step {
		word := s.fresh("")
		return answering(word+"\n", func() string { return run("echo " + word) })()
	}
}

func (c caller) print(size int) task { return c.printFile(c.file(c.remote, c.content, size)) }

// printFile ends when the agent has its answer and the run holds all the output.
func (c caller) printFile(path string) task {
	return func() step {
		var r result
		began := time.Now()
		return step{func() { r = c.call("host_run", args{"command": "cat " + path}) }, func() {
			if printed := r.stdout(); r.OutputID == "" {
				expectSame(printed, read(path))
			} else { // paging through it all would take far longer than the row
				c.expectCopy(c.lastOutput(must(os.Stat(path)).Size(), began), path)
			}
		}}
	}
}

func (c caller) feed(size int) task {
	return c.storing(c.content, size, func(data, to string) {
		c.call("host_run", args{"command": "cat >" + to}.carrying("stdin", data)).stdout()
	})
}

func (c caller) write(size int) task {
	return c.storing(c.content, size, func(data, to string) { c.call("host_write", args{"path": to}.carrying("content", data)) })
}

// storing is the task of getting data from memory into a new file on the server.
func (s *scene) storing(c content, size int, store func(data, to string)) task {
	return func() step {
		data, to := s.bytes(c, size), s.fresh(s.remote)
		return step{func() { store(data, to) }, func() { expectSame(read(to), data) }}
	}
}

func (c caller) follow(size int) task {
	path := c.file(c.remote, c.content, size)
	return answering(read(path), func() string {
		id := c.call("host_run", args{"command": "cat " + path, "background": true}).OutputID
		return c.readAll("host_output", args{"output_id": id, "wait_seconds": 60})
	})
}

func (c caller) stop(int) task {
	return func() step {
		id := c.call("host_run", args{"command": "sleep 60", "background": true}).OutputID
		return answering("host_stop", func() string { return c.call("host_stop", args{"output_id": id}).Stopped })()
	}
}

func (c caller) readWhole(size int) task {
	path := c.file(c.remote, c.content, size)
	return answering(read(path), func() string { return c.readAll("host_read", args{"path": path}) })
}

func (c caller) readEnd(size int) task {
	path, offset := c.file(c.remote, c.content, size), size-kib
	return answering(read(path)[offset:], func() string { return c.call("host_read", args{"path": path, "offset": offset}).content() })
}

func (c caller) edit(size int) task {
	const before, after = "\nthe line as it was\n", "\nthe line as it is to be\n"
	return func() step {
		path := c.file(c.remote, c.content, size)
		data := read(path)
		check(os.WriteFile(path, []byte(data+before), 0))
		return step{
			do:     func() { c.call("host_edit", args{"path": path, "old": before, "new": after}) },
			verify: func() { expectSame(read(path), data+after) },
		}
	}
}

// A maker lays out something to copy: [scene.file] or [scene.tree].
type maker func(s *scene, dir string, c content, size int) string

// origin makes what a copy starts from.
func (c caller) origin(d direction, lay maker, size int) string {
	dir, _ := d.ends(c.scratch(), c.remote)
	return lay(c.scene, dir, c.content, size)
}

// copyWith is the task of having do copy from to the other machine.
func (c caller) copyWith(d direction, from string, do func(to string)) task {
	_, dir := d.ends(c.scratch(), c.remote)
	return c.copying(from, dir, do)
}

func (c caller) copy(d direction, from string) task {
	return c.copyWith(d, from, func(to string) {
		local, remote := d.ends(from, to)
		c.call("host_"+string(d), args{"local": must(filepath.Rel(c.scratch(), local)), "remote": remote})
	})
}

func copyOf(d direction, lay maker) func(caller, int) task {
	return func(c caller, size int) task { return c.copy(d, c.origin(d, lay, size)) }
}

func (c caller) list(count int) task {
	dir := c.tree(c.remote, c.content, count)
	var want strings.Builder
	for _, entry := range must(os.ReadDir(dir)) {
		fmt.Fprintln(&want, entry.Name())
	}
	return answering(want.String(), func() string {
		var names strings.Builder
		for _, page := range c.pages("host_ls", args{"path": dir}) {
			for _, entry := range page.Entries {
				fmt.Fprintln(&names, entry.Name)
			}
		}
		return names.String()
	})
}

func (c caller) move(size int) task {
	return func() step {
		from, to := c.file(c.remote, c.content, size), c.fresh(c.remote)
		data := read(from)
		return step{func() { c.call("host_move", args{"path": from, "to": to}) }, func() {
			expectSame(read(to), data)
			expectGone(from)
		}}
	}
}

func (c caller) delete(count int) task {
	return func() step {
		dir := c.tree(c.remote, c.content, count)
		return step{func() { c.call("host_delete", args{"path": dir, "recursive": true}) }, func() { expectGone(dir) }}
	}
}

func (c caller) openAndClose(int) task {
	return func() step {
		var opened result
		return step{func() {
			opened = c.call("host_shell_open", args{})
			c.call("host_shell_close", args{"shell": opened.Shell})
		}, func() { expect(strings.Contains(opened.Output, account+"@"), "no prompt in %q", opened.Output) }}
	}
}

func (c caller) ask(count int) task { return c.converse(count, 10) }

// askThenRead leaves the waiting to host_shell_read.
func (c caller) askThenRead(count int) task { return c.converse(count, 0.001) }

// converse has a shell print count lines, and reads on until its prompt is back.
func (c caller) converse(count int, waitSeconds float64) task {
	shell := c.call("host_shell_open", args{}).Shell
	var want strings.Builder
	for i := range count {
		fmt.Fprintln(&want, i+1)
	}
	return func() step {
		var seen string
		return step{func() {
			seen = c.call("host_shell_send", args{
				"shell": shell, "text": fmt.Sprint("seq ", count), "keys": []string{"enter"}, "wait_seconds": waitSeconds,
			}).Output
			for !strings.HasSuffix(strings.TrimSpace(seen), "$") {
				more := c.call("host_shell_read", args{"shell": shell}).Output
				expect(more != "", "the prompt did not come back")
				seen += more
			}
		}, func() { expect(strings.Contains(seen, "\n"+want.String()), "lines are missing from %.200q", seen) }}
	}
}
