//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hostlink-sdk/hostlink/receipt"
)

// An agent calls the tools of one run. Its time includes making the request and
// decoding the answer, as a peer's includes starting its process.
type agent struct {
	dir  string // the run's folder
	pid  int    // the process that holds the link; zero for the CLI and the gateway
	sudo bool   // given to every tool that takes it
	send func(tool string, arguments args) json.RawMessage
}

// args are a tool's arguments.
type args map[string]any

// carrying adds data under field, or under its twin if it is not text.
func (a args) carrying(field, data string) args {
	if utf8.ValidString(data) {
		a[field] = data
	} else {
		a[field+"_base64"] = []byte(data)
	}
	return a
}

// A result has the fields of every tool's result that the rows look at.
type result struct {
	Hosts         []struct{ ID string }   `json:"hosts"`
	Entries       []struct{ Name string } `json:"entries"`
	ExitStatus    int                     `json:"exit_status"`
	Stdout        string                  `json:"stdout"`
	StdoutBase64  []byte                  `json:"stdout_base64"`
	Stderr        string                  `json:"stderr"`
	Content       string                  `json:"content"`
	ContentBase64 []byte                  `json:"content_base64"`
	NextOffset    int                     `json:"next_offset"`
	OutputID      string                  `json:"output_id"`
	Stopped       string                  `json:"stopped"`
	Shell         string                  `json:"shell"`
	Output        string                  `json:"output"`
}

func (r result) stdout() string {
	expect(r.ExitStatus == 0, "exit status %d: %s%.200s", r.ExitStatus, r.Stopped, r.Stderr)
	return r.Stdout + string(r.StdoutBase64)
}

func (r result) content() string { return r.Content + string(r.ContentBase64) }

func (a agent) call(tool string, arguments args) (r result) {
	if a.sudo && (arguments["command"] != nil || arguments["path"] != nil || arguments["remote"] != nil) {
		arguments["sudo"] = true
	}
	check(json.Unmarshal(a.send(tool, arguments), &r))
	return r
}

func (a agent) run(line string) string { return a.call("host_run", args{"command": line}).stdout() }

// pages follows next_offset to the end.
func (a agent) pages(tool string, arguments args) (all []result) {
	for {
		page := a.call(tool, arguments)
		if all = append(all, page); page.NextOffset == 0 {
			return all
		}
		arguments["offset"] = page.NextOffset
	}
}

func (a agent) readAll(tool string, arguments args) string {
	var all strings.Builder
	for _, page := range a.pages(tool, arguments) {
		all.WriteString(page.content())
	}
	return all.String()
}

func (a agent) scratch() string { return filepath.Join(a.dir, "scratch") }

// lastOutput returns the latest output of that size that the run wrote since then.
// Its file has no name, so the way to it is the process's descriptor.
func (a agent) lastOutput(size int64, since time.Time) (path string) {
	latest := since
	for _, open := range must(filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", a.pid))) {
		if info, err := os.Stat(open); err == nil && info.Size() == size && info.ModTime().After(latest) {
			path, latest = open, info.ModTime()
		}
	}
	expect(path != "", "the run keeps no output of %d bytes", size)
	return path
}

// memory returns a field of the process's status: VmRSS now, VmHWM at its peak.
func (a agent) memory(field string) float64 {
	return kernelFigure(fmt.Sprintf("/proc/%d/status", a.pid), field)
}

// expectMasking shows that the run masks, and leaves its link warm.
func (a agent) expectMasking() {
	got := a.call("host_run", args{"command": "cat", "stdin": password()}).stdout()
	expect(strings.HasPrefix(got, "[masked:"), "the run does not mask the password")
}

// expectReceipt shows that a run that has ended was recorded.
func (a agent) expectReceipt() {
	expect(must(receipt.Verify(a.dir, nil)).Hosts[0].Calls > 0, "the receipt has no call")
}
