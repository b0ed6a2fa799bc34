package tools

import (
	"fmt"
	"strings"

	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/shellview"
)

type shellResult struct {
	Shell      masked `json:"shell,omitempty"`
	Output     masked `json:"output"`
	Screen     masked `json:"screen,omitempty"`
	Reason     masked `json:"reason,omitempty"`
	LastStatus *int   `json:"last_status,omitempty"`
	Dropped    int64  `json:"dropped_bytes,omitempty"`
	Exited     bool   `json:"exited,omitempty"`
	ExitStatus *int   `json:"exit_status,omitempty"`
}

// take returns what is new, within the call's room. The screen has the first claim on that.
func (s *shell) take(c *Call, wantScreen bool) shellResult {
	unread, screen := s.view.Take(wantScreen)
	result := shellResult{Screen: c.fit(masked(screen), c.room()*3/4)}
	if len(result.Screen) < len(screen) {
		c.Note("The screen is too large for one result, so its end is cut.")
	}
	room := c.room() - c.size(result.Screen)
	text, dropped := unread.Text(shellview.MaxKept)
	if c.size(masked(text)) > room {
		text, dropped = unread.Text(largest(len(text), func(n int) bool {
			shorter, _ := unread.Text(n)
			return c.size(masked(shorter)) <= room
		}))
	}
	result.Output, result.Dropped = masked(text), dropped
	c.entry.BytesOut = int64(len(text)) + dropped
	return result
}

// Render gives the output, the screen, and one line on how the call ended.
func (r shellResult) Render(page *Page) {
	page.output(r.Output)
	if r.Screen != "" {
		page.Status("screen")
		page.output(r.Screen)
	}
	var status []string
	if r.Shell != "" {
		status = append(status, "shell "+string(r.Shell))
	}
	if r.Reason == "" {
		status = append(status, "closed")
	} else if r.Reason != masked(shellview.Exited) {
		status = append(status, string(r.Reason))
	}
	if r.LastStatus != nil {
		status = append(status, fmt.Sprint("last status ", *r.LastStatus))
	}
	if r.Exited {
		status = append(status, fmt.Sprint("exited ", *r.ExitStatus))
	}
	if r.Dropped > 0 {
		status = append(status, fmt.Sprint(r.Dropped, " bytes dropped"))
	}
	page.Status("%s", strings.Join(status, ", "))
}
