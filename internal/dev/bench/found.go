//go:build linux

package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
)

// A sample is what a command prints, made to a size.
type sample func(s *scene, w io.Writer, size int)

func sourceCode(s *scene, w io.Writer, size int) { s.fill(w, text, size) }

// serverLogs are lines of a web server, an application and sshd. One in a thousand
// holds a database's URL, and one in ten thousand a token that no other has.
func serverLogs(_ *scene, w io.Writer, size int) {
	random := rand.New(rand.NewPCG(1, 2))
	var lines strings.Builder
	for n := 0; lines.Len() < size; n++ {
		second, host, id := n/1000%60, random.IntN(250), random.Uint64()
		switch {
		case n%10_000 == 1:
			fmt.Fprintf(&lines, "2026-03-01T10:00:%02dZ DEBUG renewed access_token=%x%x\n", second, id, ^id)
		case n%1000 == 0:
			fmt.Fprintf(&lines, "2026-03-01T10:00:%02dZ INFO connecting to postgres://shop:k3Jx9QpL@db/shop\n", second)
		case n%10 == 0:
			fmt.Fprintf(&lines, "Mar  1 10:00:%02d web sshd[811]: Failed password for admin from 10.0.0.%d port 50122 ssh2\n",
				second, host)
		case n%3 == 0:
			fmt.Fprintf(&lines, `{"time":"2026-03-01T10:00:%02dZ","level":"info","msg":"served","request_id":"%x","ms":%d}`+"\n",
				second, id, host)
		default:
			fmt.Fprintf(&lines, `10.0.0.%d - - [01/Mar/2026:10:00:%02d +0000] "GET /items/%d HTTP/1.1" 200 512 "-" "%s"`+"\n",
				host, second, id%100_000, "Mozilla/5.0 (X11; Linux)")
		}
	}
	must(io.WriteString(w, lines.String()))
}

// printedWithFinding has a command print the same file with --mask-found and without.
// Its last line shows that one run finds secrets and the other does not.
func printedWithFinding(fill sample, size int) sides {
	const name, value = "DB_PASSWORD=", "Vb4Nw8sQe1Yh"
	return func(s *scene) []side {
		path := s.file(s.remote, text, 0)
		f := must(os.OpenFile(path, os.O_WRONLY, 0))
		fill(s, f, size)
		must(io.WriteString(f, "\n"+name+value+"\n"))
		check(f.Sync())
		check(f.Close())
		printing := func(wanted string, flags ...string) task {
			a := agent{dir: s.fresh(s.local)}
			session, _ := s.overStdio(route{}, a.dir, flags...)
			a.send = s.sender(session)
			a.expectMasking()
			return func() step {
				var printed string
				return step{func() { printed = a.run("cat " + path) }, func() {
					expect(strings.Contains(printed, name+wanted), "the output does not end in %s%s", name, wanted)
				}}
			}
		}
		return []side{timed("", printing("[masked:password.", "--mask-found")), timed("without it", printing(value))}
	}
}
