package mask_test

import (
	"encoding/base64"
	"encoding/hex"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/mask"
)

// stream returns the output for the writes, with no pause between them.
func stream(t require.TestingT, m *mask.Masker, writes ...string) string {
	var out strings.Builder
	w := m.Writer(&out)
	for _, text := range writes {
		_, err := io.WriteString(w, text)
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return out.String()
}

// paused returns what comes out at a pause after each write, and at the end.
func paused(t require.TestingT, m *mask.Masker, writes ...string) []string {
	var out strings.Builder
	var steps []string
	w := m.Writer(&out)
	for _, text := range writes {
		_, err := io.WriteString(w, text)
		require.NoError(t, err)
		require.NoError(t, w.Flush())
		steps = append(steps, out.String())
		out.Reset()
	}
	require.NoError(t, w.Close())
	return append(steps, out.String())
}

func TestSplitAtAnyByte(t *testing.T) {
	const text = "a pässword b"
	for at := range len(text) {
		assert.Equal(t, "a "+placeholder+" b", stream(t, masker("pässword"), text[:at], text[at:]))
	}
}

func TestPause(t *testing.T) {
	const secret = "pässword123"
	m, chars := masker(secret), []rune(secret)
	for count := 1; count < len(chars); count++ {
		first, rest := string(chars[:count]), string(chars[count:])
		want := []string{"> " + first, placeholder + "\n", ""}
		if count >= 6 {
			want[0] = "> "
		}
		assert.Equal(t, want, paused(t, m, "> "+first, rest+"\n"))
	}
	assert.Equal(t, []string{"päs", "sw", "", "", placeholder, "!", ""}, paused(t, m, "päs", "sw", "o", "rd", "123", "!"))
	assert.Equal(t, []string{"", "pässword is long", ""}, paused(t, m, "pässword", " is long"))
	assert.Equal(t, []string{"", "pässword"}, paused(t, m, "pässword"))
	assert.Equal(t, []string{"Enter pässword: ", ""}, paused(t, m, "Enter pässword: "))
}

func TestPauseShowsACompleteSecretThatBeginsAnother(t *testing.T) {
	m := mask.New(mask.NewSecret("pw", "hunter2"), mask.NewSecret("longer", "hunter2-and-more"))
	assert.Equal(t, []string{placeholder, "", " x", ""}, paused(t, m, "hunter2", "-and", "-more x"))
}

// A line's end lets a tail go, or every line with a secret's first characters, such as "https:", would wait.
func TestAPauseInAFoldedSecretShowsNoMoreThanACutDoes(t *testing.T) {
	const secret = "ABCDEFGHIJKLMNOPQRSTUVWX"
	m := masker(secret).WithPieces()
	for width := 1; width < len(secret); width++ {
		text := wrap("pw is <"+secret+">", width, "\n")
		for at := range len(text) {
			out := strings.Join(paused(t, m, text[:at], text[at:]), "")
			shown := slices.DeleteFunc([]rune(out), func(r rune) bool { return !strings.ContainsRune(secret, r) })
			assert.LessOrEqual(t, len(shown), len(secret)/2, "width %d, pause at %d: %q", width, at, out)
		}
	}
}

// What is held at a pause may depend on the first six characters as a whole, and
// must not depend on any single one.
func TestPauseConfirmsNoSingleCharacter(t *testing.T) {
	const secret = "s3cr3t-p4ssw0rd"
	m := masker(secret)
	encoders := []func(string) string{
		func(s string) string { return s },
		func(s string) string { return s + "\n" },
		func(s string) string { return hex.EncodeToString([]byte(s)) + "\n" },
		func(s string) string { return base64.RawStdEncoding.EncodeToString([]byte(s)) },
		func(s string) string { return base64.RawStdEncoding.EncodeToString([]byte("x" + s)) },
		func(s string) string { return base64.RawStdEncoding.EncodeToString([]byte("xy" + s)) },
	}
	for i, encode := range encoders {
		shown := func(guess string) int { return len(paused(t, m, encode(guess))[0]) }
		for known := range len(secret) - 1 {
			if known == 5 {
				continue
			}
			for next := byte('!'); next <= '~'; next++ {
				guess := secret[:known] + string(next)
				require.Equal(t, shown(secret[:known+1]), shown(guess), "encoder %d, %q", i, guess)
			}
		}
		if i != 1 {
			assert.LessOrEqual(t, shown(secret[:6]), 2, "encoder %d", i)
		}
	}
}

func TestWriterKeepsBackABoundedTail(t *testing.T) {
	m := masker("hunter2")
	var out strings.Builder
	w := m.Writer(&out)
	for written := 100; written <= 100_000; written += 100 {
		_, err := io.WriteString(w, "hunter"+strings.Repeat("\x1b[m", 31)+"x")
		require.NoError(t, err)
		require.LessOrEqual(t, written-out.Len(), 2*m.Reach())
	}
	assert.Zero(t, w.Count())
}

func TestWriterCountsAndCloses(t *testing.T) {
	w := masker("hunter2").Writer(io.Discard)
	_, err := io.WriteString(w, "hunter2 hunter2")
	require.NoError(t, err)
	require.NoError(t, w.Close())
	require.NoError(t, w.Close())
	assert.Equal(t, 2, w.Count())
	_, err = io.WriteString(w, "more")
	assert.ErrorIs(t, err, fs.ErrClosed)
}

func TestWriterKeepsItsDestinationsError(t *testing.T) {
	reader, dst := io.Pipe()
	require.NoError(t, reader.Close())
	w := masker("hunter2").Writer(dst)
	_, err := w.Write(make([]byte, 1<<20))
	require.ErrorIs(t, err, io.ErrClosedPipe)
	require.ErrorIs(t, w.Flush(), io.ErrClosedPipe)
	assert.ErrorIs(t, w.Close(), io.ErrClosedPipe)
}
