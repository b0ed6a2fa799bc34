//go:build lab && linux

package main_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A dialogue is a command that runs while the test works at other machines.
type dialogue struct {
	t     *testing.T
	in    io.Writer
	lines *bufio.Scanner
}

// converse starts cmd, with an input of its own unless it has one.
func (s *site) converse(cmd *exec.Cmd) *dialogue {
	out, write, err := os.Pipe()
	require.NoError(s.t, err)
	defer write.Close()
	require.NoError(s.t, out.SetReadDeadline(time.Now().Add(3*time.Minute)))
	d := &dialogue{t: s.t, lines: bufio.NewScanner(out)}
	if cmd.Stdin == nil {
		d.in, err = cmd.StdinPipe()
		require.NoError(s.t, err)
	}
	cmd.Stdout, cmd.Stderr = write, write
	require.NoError(s.t, cmd.Start())
	s.t.Cleanup(func() { _, _ = cmd.Wait(), out.Close() }) // its error is the test's ended context
	return d
}

// expect reads up to a line that matches, and returns the match.
func (d *dialogue) expect(pattern string) string {
	d.t.Helper()
	for seen := ""; ; seen += d.lines.Text() + "\n" {
		require.True(d.t, d.lines.Scan(), "no %s in:\n%s", pattern, seen)
		if match := regexp.MustCompile(pattern).FindString(d.lines.Text()); match != "" {
			return match
		}
	}
}

func (d *dialogue) paste(line string) {
	_, err := fmt.Fprintln(d.in, line)
	require.NoError(d.t, err)
}
