//go:build linux

package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	sshhosts "golang.org/x/crypto/ssh/knownhosts"

	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/receipt"
)

// hashedHosts looks for the last host of a known_hosts file with count hashed lines.
func hashedHosts(s *scene, count int) task {
	var list strings.Builder
	key := strings.Fields(read(knownHostsFile()))[1:3]
	for i := range count {
		fmt.Fprintln(&list, sshhosts.HashHostname(fmt.Sprint("host", i+1)), key[0], key[1])
	}
	verifier := knownhosts.Verifier{UserFiles: []string{s.fresh(s.local)}}
	check(os.WriteFile(verifier.UserFiles[0], []byte(list.String()), 0o600))
	return answering(fmt.Sprint([]int{count}), func() string {
		var lines []int
		for _, record := range must(verifier.Lookup(s.ctx, fmt.Sprint("host", count), 22)) {
			lines = append(lines, record.Line)
		}
		return fmt.Sprint(lines)
	})
}

func writeLog(dir string, count int) {
	recorder := must(receipt.Create(dir, []receipt.Host{{ID: "server"}}, nil))
	for range count {
		call := receipt.Call{Host: "server", Time: time.Now(), Tool: "host_run", Command: "systemctl status nginx"}
		check(recorder.Begin(&call))
		call.ExitStatus = new(0)
		check(recorder.End(&call))
	}
	check(recorder.Close())
}

func writingLog(s *scene, count int) task {
	return func() step {
		dir := s.fresh(s.local)
		return step{func() { writeLog(dir, count) }, func() {
			expectSame(fmt.Sprint(must(receipt.Verify(dir, nil)).Hosts[0].Calls), fmt.Sprint(count))
			check(os.RemoveAll(dir))
		}}
	}
}

// auditingLog does what "receipt verify" and "receipt show" do.
func auditingLog(s *scene, count int) task {
	dir := s.fresh(s.local)
	writeLog(dir, count)
	return answering(fmt.Sprint(count), func() string {
		check(receipt.Show(io.Discard, dir))
		return fmt.Sprint(must(receipt.Verify(dir, nil)).Hosts[0].Calls)
	})
}
