//go:build browser

package console_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"

	"github.com/hostlink-sdk/hostlink/internal/asciicast"
	"github.com/hostlink-sdk/hostlink/targethost/console"
)

func TestBrowserWatchesAndReplaysAShell(t *testing.T) {
	t.Parallel()
	runs := new(recordedRuns)
	recorder, _ := runs.start(t, "r1", hostile)
	b := openTab(t, serve(t, console.Access{Runs: runs}))
	b.click("#areas [href=shells]")
	b.see("main", "No shells yet")

	record := startRecording(t, recorder)
	record(0, asciicast.Output, "$ ")
	b.click(".row-link")
	b.see("#shell", "Live")
	b.see("#terminal", "$")

	record(time.Second, asciicast.Input, hostile)
	record(time.Second, asciicast.Output, hostile+"\r\n")
	b.see("#terminal", hostileShown)
	b.see("#typed", hostileShown)
	b.staysText()

	record(time.Hour, asciicast.Output, asciicast.Screen([]string{"\x1b[7m PID COMMAND \x1b[m", "\x1b[31m" + hostile}))
	b.see("#terminal", " PID COMMAND \n\"'></pre>")
	assert.Equal(t, "rgb(255, 123, 130)", b.value(`getComputedStyle(terminal.lastChild).color`))
	b.staysText()
	b.picture("shell-screen")

	b.do(chromedp.EmulateViewport(1280, 800))
	whole := append(slices.Repeat([]string{strings.Repeat("x", 200)}, 49), "\x1b[1;30m:wq")
	record(time.Hour, asciicast.Output, asciicast.Screen(whole))
	b.see("#terminal", ":wq")
	assert.Equal(t, "0 0", b.value(`(terminal.scrollWidth - terminal.clientWidth) + " " +
		(terminal.scrollHeight - terminal.clientHeight)`), "no part is out of sight")
	assert.Equal(t, "rgb(135, 145, 168)", b.value(`getComputedStyle(terminal.lastChild).color`), "bold black is grey")

	record(2*time.Hour, asciicast.Output, asciicast.LeaveScreen)
	record(2*time.Hour, asciicast.Output, "bye")
	record(2*time.Hour, asciicast.Marker, asciicast.End)
	b.see("#terminal", "bye")
	b.see("#shell", "Ended")

	// In its own time, the replay stays in the first hour's pause.
	b.click("#hurry")
	b.click("#play")
	b.until(`position.value > 1000 && position.value < 3600000`)
	assert.Equal(t, "$ "+hostileShown+"\n", b.value("terminal.textContent"))
	b.fill("#speed", "8")
	b.click("#hurry")
	b.see("#terminal", "bye")
	b.see("#play", "Replay")
}
