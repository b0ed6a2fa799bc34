// Package shellview is all that an agent and a receipt get of a terminal: its
// text and its screen, masked.
//
//	bytes -+-> mask -+-> text -> mask -> what the agent has not read
//	       |         +-> text -> mask -> transcript
//	       |         +-> text -> mask -> recording
//	       +-> screen -> mask
//
// The first mask sees a secret before the terminal can break it up, and the
// second sees one that the terminal put together. When text is let through
// depends on time and on line ends, never on what the secrets are.
package shellview

import (
	"bytes"
	"cmp"
	"io"
	"sync"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/asciicast"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/internal/termtext"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/screen"
)

// An unfinished line may stop in the first characters of a secret, which the
// mask would let out. So it waits until it looks like a real pause.
const (
	pauseAfterBlank = 10 * time.Millisecond // as most prompts end
	pauseInWord     = 120 * time.Millisecond
	maxLineAge      = 500 * time.Millisecond // for a line that grows without pause
	maxUnfinished   = 64 << 10

	transcriptDelay = time.Second
)

// leaveFullScreen is what a program that was killed did not get to send.
const leaveFullScreen = "\x1b[?1049l\x1b[?1l\x1b[?25h"

// Config describes a view.
type Config struct {
	Columns, Rows int
	// Exact is for typed text, the terminal's bytes and half-drawn lines. It finds
	// whole secrets that were given, and no more.
	Exact *mask.Masker
	// ForAgent and ForTranscript are for the finished text. Nil means Exact.
	ForAgent, ForTranscript *mask.Masker
	// Transcript gets what is printed and typed, within about a second.
	Transcript io.Writer
	// Recording, unless it is nil, gets the same as an asciicast, a line to a write.
	Recording io.Writer
	// ScreenOnly leaves out of the agent's text what a full-screen program draws,
	// which the screen shows better.
	ScreenOnly bool
}

// A View takes a terminal's bytes. It is safe for concurrent use, with one Wait
// at a time.
type View struct {
	changed chan struct{}

	mu         sync.Mutex
	unfinished []byte
	lineBegan  time.Time
	lastOutput time.Time
	exact      *mask.Masker
	raw        *mask.Writer
	version    int // grows when raw is written to

	screen     *screen.Screen
	screenOnly bool
	wasDrawing bool // the last Take found a full-screen program
	abandoned  bool // the prompt is back on the screen of one that has ended

	agent  *rendering
	unread Unread
	fresh  bool // output has come since the last Take or Type
	spoke  bool // that output was more than the echo of an Enter

	log        *rendering
	transcript transcript
	replay     *rendering // as log, but a full-screen program is left to its pictures
	recording  *recording
	logTimer   *time.Timer // set while a flush of those two is due

	closed bool
}

// New returns a view of an empty terminal.
func New(config Config) *View {
	v := &View{changed: make(chan struct{}, 1), screenOnly: config.ScreenOnly}
	v.transcript.dst = config.Transcript
	exact, forAgent := config.Exact, cmp.Or(config.ForAgent, config.Exact)
	terminal := termtext.Terminal{Columns: config.Columns, Rows: config.Rows, Hide: hideWith(exact)}
	v.log = newRendering(cmp.Or(config.ForTranscript, exact), terminal, &v.transcript)
	terminal.SkipAltScreen = true
	v.recording = newRecording(config.Recording, config.Columns, config.Rows)
	v.replay = newRendering(v.log.masker, terminal, v.recording)
	terminal.SkipAltScreen = config.ScreenOnly
	v.agent = newRendering(forAgent, terminal, &v.unread)
	v.screen = screen.New(screen.Config{Columns: config.Columns, Rows: config.Rows, Exact: exact, Masker: forAgent})
	v.exact, v.raw = exact, exact.Writer((*renderings)(v))
	return v
}

// renderings takes a view's bytes behind the first mask.
type renderings View

func (v *renderings) Write(p []byte) (int, error) {
	_, _ = v.agent.text.Write(p) // a rendering never fails
	_, _ = v.log.text.Write(p)
	if v.recording.running() {
		_, _ = v.replay.text.Write(p)
	}
	return len(p), nil
}

// Write takes more of the terminal's bytes. It fails once the receipt has.
func (v *View) Write(p []byte) (int, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.spoke = v.fresh && v.spoke || len(bytes.Trim(p, "\r\n")) > 0
	v.lastOutput, v.fresh = time.Now(), true
	v.recording.at(v.lastOutput)
	end := bytes.LastIndexAny(p, "\r\n") + 1
	if end > 0 || len(v.unfinished) == 0 {
		v.lineBegan = v.lastOutput
	}
	if end > 0 || len(v.unfinished) > maxUnfinished {
		v.unfinished = append(v.unfinished, p[:end]...)
		v.release()
	}
	v.unfinished = append(v.unfinished, p[end:]...)
	v.flushLogSoon()
	v.wake()
	return len(p), v.err()
}

// Type puts what is about to be typed into the transcript, masked, after all
// that was printed before it.
func (v *View) Type(text string, keys []string) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.settle()
	v.flushLog()
	typing := describeTyping(v.exact.String(text), keys)
	v.transcript.typed(typing)
	v.recording.at(time.Now())
	v.recording.add(asciicast.Input, typing)
	v.fresh = false
	if v.abandoned {
		v.unfinished, v.abandoned = append(v.unfinished, leaveFullScreen...), false
		v.release()
	}
	return v.err()
}

// ApplicationKeys is that of [termtext.Modes].
func (v *View) ApplicationKeys() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.settle()
	return v.screen.ApplicationKeys()
}

// Refused notes in the transcript that what Type was last given was not sent.
func (v *View) Refused() {
	v.mu.Lock()
	defer v.mu.Unlock()
	const remark = "refused, and not typed"
	v.transcript.typed(remark)
	v.recording.add(asciicast.Marker, remark)
}

// Take returns the text since the last Take, and the screen if it is wanted or a
// program draws on it.
func (v *View) Take(wantScreen bool) (_ Unread, screen string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.settle()
	v.agent.flush()
	text, drawing := v.unread, v.screen.FullScreen()
	if v.screenOnly && v.wasDrawing && v.screen.Repainted() {
		text = Unread{}
	}
	if wantScreen || drawing {
		screen = v.screen.Text()
	}
	v.unread, v.fresh, v.wasDrawing = Unread{}, false, drawing
	return text, screen
}

// Close ends the stream, and returns the receipt's error, if it had one.
func (v *View) Close() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.closed {
		v.release()
		_ = v.raw.Close() // only the receipt can fail, and err has that
		v.agent.close()
		v.log.close()
		v.replay.close()
		v.recordScreen()
		v.recording.end()
		v.transcript.endLine()
		v.closed = true
		if v.logTimer != nil {
			v.logTimer.Stop()
		}
		v.wake()
	}
	return v.err()
}

func (v *View) err() error { return cmp.Or(v.transcript.err, v.recording.err) }

func (v *View) flushLog() {
	v.log.flush()
	v.replay.flush()
	v.recordScreen()
}

func (v *View) recordScreen() {
	var picture []string
	if v.screen.FullScreen() && v.recording.running() {
		picture = v.screen.Picture(v.log.masker)
	}
	v.recording.show(picture)
}

func (v *View) release() {
	_, _ = v.raw.Write(v.unfinished) // as in Close
	_, _ = v.screen.Write(v.unfinished)
	v.unfinished = v.unfinished[:0]
	v.version++
}

// settle brings the text up to the last finished line, or to a pause.
func (v *View) settle() {
	if last := len(v.unfinished) - 1; last >= 0 {
		pause := pauseInWord
		if v.unfinished[last] <= ' ' {
			pause = pauseAfterBlank
		}
		if time.Since(v.lastOutput) >= pause || time.Since(v.lineBegan) >= maxLineAge {
			v.release()
		}
	}
	_ = v.raw.Flush() // as in Close
}

func (v *View) flushLogSoon() {
	if v.logTimer != nil {
		return
	}
	v.logTimer = time.AfterFunc(transcriptDelay, func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.logTimer = nil
		v.settle()
		v.flushLog()
		if len(v.unfinished) > 0 {
			v.flushLogSoon()
		}
	})
}

func (v *View) wake() {
	select {
	case v.changed <- struct{}{}:
	default:
	}
}
