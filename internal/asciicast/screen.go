package asciicast

import "strings"

const (
	// enterScreen takes the alternate screen, and clears it. Rows do not wrap there,
	// since a placeholder can be longer than its secret.
	enterScreen = "\x1b[?1049h\x1b[?7l\x1b[H\x1b[2J"
	// LeaveScreen is the output that goes back from a [Screen] to the lines before it.
	LeaveScreen = "\x1b[?7h\x1b[?1049l"
)

// Screen returns the output that draws one whole picture of a full-screen program.
// The rows hold only text and colours, so a reader needs no terminal emulator.
func Screen(rows []string) string { return enterScreen + strings.Join(rows, "\r\n") }

// Rows returns the rows of an event that holds a [Screen].
func (e Event) Rows() (rows []string, ok bool) {
	picture, ok := strings.CutPrefix(e.Data, enterScreen)
	if !ok || e.Kind != Output {
		return nil, false
	}
	return strings.Split(picture, "\r\n"), true
}
