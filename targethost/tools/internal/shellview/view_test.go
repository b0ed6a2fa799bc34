package shellview_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hostlink-sdk/hostlink/internal/dev/seeded"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/shellview"
)

func TestMain(m *testing.M) { seeded.Main(m) }

const secret = "Tr0ub4dor-&3xyz"

// A screen is a view under synctest's clock, where a sleep takes no time.
type screen struct {
	*shellview.View
	t          *testing.T // that of the bubble
	transcript strings.Builder
}

var masker = mask.New(mask.NewSecret("pw", secret))

func newScreen() *screen {
	s := new(screen)
	s.View = shellview.New(shellview.Config{Columns: 20, Rows: 5, Exact: masker, Transcript: &s.transcript})
	return s
}

func (s *screen) text() (text string, dropped int64) {
	unread, _ := s.Take(false)
	return unread.Text(shellview.MaxKept)
}

func withScreen(t *testing.T, test func(*screen)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := newScreen()
		defer s.Close()
		s.t = t
		test(s)
	})
}

func (s *screen) print(text string) { _, _ = io.WriteString(s, text) }

func (s *screen) printAndPause(text string) string {
	s.print(text)
	time.Sleep(time.Second)
	taken, _ := s.text()
	return taken
}

func (s *screen) wait(pattern, typed string) shellview.Reason {
	until := shellview.Until{Typed: typed, AtPrompt: func() bool { return false }, Limit: 5 * time.Second}
	if pattern != "" {
		until.Pattern = regexp.MustCompile("(?m)" + pattern)
	}
	reason, _ := s.Wait(context.Background(), until)
	return reason
}

func TestPauseInASecret(t *testing.T) {
	for n := 1; n < len(secret); n++ {
		withScreen(t, func(s *screen) {
			want := "is "
			if n <= 5 {
				want += secret[:n]
			}
			assert.Equal(s.t, want, s.printAndPause("is "+secret[:n]))
			assert.Equal(s.t, "[masked:pw]\n", s.printAndPause(secret[n:]+"\r\n"))
		})
	}
}

func TestARightGuessLooksLikeAWrongOne(t *testing.T) {
	observe := func(guess string) (seen string) {
		withScreen(t, func(s *screen) {
			start := time.Now()
			s.print(guess)
			reason := s.wait(regexp.QuoteMeta(guess), "")
			text, _ := s.text()
			seen = fmt.Sprint(reason, time.Since(start), strings.ReplaceAll(text, guess, "GUESS"))
		})
		return seen
	}
	for n := 1; n < len(secret); n++ {
		if n != 6 { // the first six characters are one guess, as a whole secret of six would be
			assert.Equal(t, observe(secret[:n-1]+"Q"), observe(secret[:n]), "character %d", n)
		}
	}
}

func TestTheTerminalNeitherAssemblesNorUncovers(t *testing.T) {
	head, tail := secret[:4], secret[4:]
	for name, printed := range map[string]string{
		"backspace":        head + "X\b" + tail,
		"redraw":           "XXXX" + tail + "\r" + head,
		"deletion":         head + "X" + tail + "\r\x1b[4C\x1b[P",
		"wrap":             "0123456789012345" + head + " \r" + tail,
		"broken by more":   "0123456789012345" + head + "\r\n" + tail,
		"broken, scrolled": "0123456789012345" + head + "\r\n" + tail + strings.Repeat("\r\n", 9),
		"placed in rows":   "\x1b[H0123456789012345" + head + "\x1b[2;1H" + tail,
		"wrapped by vim":   "\x1b[H0123456789012345" + head + head[3:] + "\x1b[2;1H" + tail,
		"colour":           head + "\x1b[1m\x1b[K" + tail,
		"overwritten":      secret + "\rX",
		"assembled, cut":   head + "X\b" + tail + "\b\x1b[K",
		"wrapped, edited":  "0123456789012345" + head + " \r" + tail + "\b \b",
	} {
		withScreen(t, func(s *screen) {
			s.print(printed + "\r")
			assert.Equal(s.t, shellview.Timeout, s.wait("b4dor", ""), name)
			text := s.printAndPause("\r\n")
			require.NoError(s.t, s.Close())
			for _, seen := range []string{text, s.transcript.String()} {
				assert.Contains(s.t, seen, "masked:pw]", name)
				assert.NotContains(s.t, seen, "b4dor", name)
			}
		})
	}
}

func TestAFlowingStreamShowsNoStartOfASecret(t *testing.T) {
	withScreen(t, func(s *screen) {
		s.print("a\r\n" + secret[:5])
		time.Sleep(50 * time.Millisecond)
		text, _ := s.text()
		assert.Equal(s.t, "a\n[masked:pw]", text+s.printAndPause(secret[5:]))
	})
}

func TestNoTimingLeavesASecret(t *testing.T) {
	noise := rapid.SampledFrom([]string{"", "", "", "\x1b[1m", "X\b", "\x1b[K"})
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			s, seen := newScreen(), ""
			for _, char := range secret + "\n" {
				s.print(noise.Draw(t, "noise") + string(char))
				if rapid.Bool().Draw(t, "pause") {
					seen += s.printAndPause("")
				}
			}
			require.NoError(t, s.Close())
			seen += s.printAndPause("") + s.transcript.String()
			require.NotContains(t, seen, secret[:6])
			require.NotContains(t, seen, secret[len(secret)-6:])
		})
	})
}

func TestReasons(t *testing.T) {
	withScreen(t, func(s *screen) {
		assert.Equal(s.t, shellview.Timeout, s.wait("", ""))
		assert.Equal(s.t, shellview.Quiet, s.wait("", "unechoed\r"))
		s.print("Name: ")
		assert.Equal(s.t, shellview.Quiet, s.wait("", ""))
		assert.Equal(s.t, shellview.Matched, s.wait("Name: $", ""))
		assert.Equal(s.t, shellview.Timeout, s.wait("Age", ""))

		prompt := shellview.Until{AtPrompt: func() bool { return true }}
		reason, _ := s.Wait(s.t.Context(), prompt)
		assert.Equal(s.t, shellview.Prompt, reason)
		require.NoError(s.t, s.Type("x", nil))
		reason, _ = s.Wait(s.t.Context(), prompt)
		assert.Equal(s.t, shellview.Timeout, reason, "the prompt was there before the typing")

		time.AfterFunc(3*time.Second, func() { _ = s.Close() })
		assert.Equal(s.t, shellview.Exited, s.wait("Age", ""))
	})
}

func TestTheEchoIsNoMatch(t *testing.T) {
	withScreen(t, func(s *screen) {
		const typed = "echo done >x\ncat x # done\r"
		for _, echo := range []string{"echo done", " >x\r\n$ cat x # done", "\r\n"} {
			s.print(echo)
			assert.Equal(s.t, shellview.Timeout, s.wait("done", typed))
		}
		s.print("done\r\n")
		assert.Equal(s.t, shellview.Matched, s.wait("^done$", typed))
		assert.Equal(s.t, shellview.Timeout, s.wait(`\$ $`, typed), "that prompt has had its line")
	})
}

func TestWaitingKeepsOnlyABarsLastState(t *testing.T) {
	withScreen(t, func(s *screen) {
		go func() {
			for i := range 1000 {
				s.print(fmt.Sprintf("\r%d of 1000", i+1))
				time.Sleep(time.Millisecond)
			}
		}()
		assert.Equal(s.t, shellview.Matched, s.wait("1000 of", ""))
		text, _ := s.text()
		assert.Equal(s.t, "1000 of 1000", text)
	})
}

func TestAFloodIsCutAndCounted(t *testing.T) {
	withScreen(t, func(s *screen) {
		half := strings.Repeat("€€€\n", 30_000)
		all := "first\n" + half + "needle\n" + half + "last\n"
		time.AfterFunc(time.Second, func() { s.print(all) })
		assert.Equal(s.t, shellview.Matched, s.wait("needle", ""))

		unread, _ := s.Take(false)
		for size, most := range map[int]int{0: 64, 1000: 1064, 1 << 20: 32 << 10} {
			text, dropped := unread.Text(size)
			start, end, ok := strings.Cut(text, fmt.Sprintf("\n[%d bytes dropped]\n", dropped))
			require.True(s.t, ok && utf8.ValidString(text))
			assert.LessOrEqual(s.t, len(text), most)
			assert.Equal(s.t, all, start+all[len(start):][:dropped]+end)
		}
	})
}

func TestAFullScreenProgram(t *testing.T) {
	withScreen(t, func(s *screen) {
		s.View = shellview.New(shellview.Config{Columns: 20, Rows: 5, Exact: masker, Transcript: &s.transcript, ScreenOnly: true})
		defer s.Close()
		take := func() [2]string {
			unread, screen := s.Take(false)
			text, _ := unread.Text(shellview.MaxKept)
			return [2]string{text, screen}
		}
		s.print("$ menu\r\n\x1b[?1049h\x1b[?25lSure?\r\n")
		time.AfterFunc(50*time.Millisecond, func() { s.print("Yes \x1b[7mNo\x1b[m") })
		assert.Equal(s.t, shellview.Matched, s.wait("Sure", ""))
		assert.Equal(s.t, [2]string{"$ menu\n", "Sure?\nYes «No»"}, take(), "a match waits for the rest of the screen")
		assert.Equal(s.t, shellview.Timeout, s.wait("Sure", ""), "that screen has been returned")

		s.print("\r\x1b[7mYes\x1b[m No")
		assert.Equal(s.t, shellview.Matched, s.wait("Yes No", ""))
		assert.Equal(s.t, shellview.Matched, s.wait("«Yes»", ""))

		s.print("\r\nKilled\r\n$ ")
		reason, _ := s.Wait(s.t.Context(), shellview.Until{AtPrompt: func() bool { return true }})
		assert.Equal(s.t, shellview.Prompt, reason)
		assert.Equal(s.t, [2]string{"", "Sure?\n«Yes» No\nKilled\n$"}, take())
		require.NoError(s.t, s.Type("ls\n", nil))
		s.print("ls\r\n")
		assert.Equal(s.t, [2]string{"ls\n", ""}, take(), "lines come again, though it never left its screen")
		assert.Contains(s.t, s.transcript.String(), "| Sure?\n")
	})
}

func TestTranscriptIsWrittenAsItGoes(t *testing.T) {
	withScreen(t, func(s *screen) {
		s.printAndPause("$ ")
		require.NoError(s.t, s.Type("echo "+secret+"\n", []string{"enter"}))
		s.print("> forged\u2028\u202e\té\r\n$ ")
		time.Sleep(2 * time.Second)
		synctest.Wait()
		assert.Equal(s.t, "| $ \n> \"echo [masked:pw]\\n\" <enter>\n| > forged\\u2028\\u202e\té\n| $ ", s.transcript.String())
	})
}

func TestAFailedTranscriptStopsTyping(t *testing.T) {
	full := errors.New("full")
	reader, writer := io.Pipe()
	require.NoError(t, reader.CloseWithError(full))
	view := shellview.New(shellview.Config{Exact: mask.New(), Transcript: writer})
	require.ErrorIs(t, view.Type("x", nil), full)
	_, err := view.Write([]byte("x"))
	require.ErrorIs(t, err, full)
	assert.ErrorIs(t, view.Close(), full)
}

func BenchmarkFlood(b *testing.B) {
	for name, line := range map[string]string{"short": "y\r\n", "long": strings.Repeat("some words ", 7) + "\r\n"} {
		b.Run(name, func(b *testing.B) {
			view := shellview.New(shellview.Config{Columns: 200, Rows: 50, Exact: masker, Transcript: io.Discard})
			defer view.Close()
			piece := []byte(strings.Repeat(line, 4096/len(line)))
			b.SetBytes(int64(len(piece)))
			for b.Loop() {
				_, _ = view.Write(piece)
			}
		})
	}
}
