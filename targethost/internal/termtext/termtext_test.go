package termtext_test

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hostlink-sdk/hostlink/internal/dev/seeded"
	"github.com/hostlink-sdk/hostlink/targethost/internal/termtext"
)

func TestMain(m *testing.M) { seeded.Main(m) }

func render(terminal termtext.Terminal, chunks ...string) string {
	var text strings.Builder
	w := termtext.NewWriter(&text, terminal)
	for _, chunk := range chunks {
		_, _ = io.WriteString(w, chunk)
	}
	_ = w.Close()
	return text.String()
}

func TestText(t *testing.T) {
	var bar strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&bar, "\r%d/1000", i+1)
	}
	long := strings.Repeat("x", 3000)
	for name, c := range map[string]struct{ in, want string }{
		"lines":                    {"a\r\n\r\nb \tc \r\n", "a\n\nb \tc \n"},
		"a prompt":                 {"Name: ", "Name: "},
		"colour":                   {"\x1b[1;31mred\x1b(B\x1b[m\x1b[?2004h", "red"},
		"a progress bar":           {bar.String() + "\r\n", "1000/1000\n"},
		"a shorter redraw":         {"waiting\r\x1b[Kok\r\n", "ok\n"},
		"a padded redraw":          {"waiting\rok     \r\n", "ok\n"},
		"a partial redraw":         {"abcdef\rXY", "XYcdef"},
		"backspace":                {"lx\b \bs", "ls"},
		"overstrike":               {"N\bNA\bA_\bM", "NAM"},
		"several redrawn lines":    {"a 0\r\nb 0\r\n\x1b[2A\x1b[2Ka 9\r\n\x1b[2Kb 9\r\n", "a 9\nb 9\n"},
		"erased lines":             {"a\r\nb\r\nc\x1b[2F\x1b[Jd", "d"},
		"insert and delete":        {"acXd\x1b[3D\x1b[@b\x1b[C\x1b[P", "abcd"},
		"a wrap by readline":       {"0123456789 \rabc\r\n", "0123456789abc\n"},
		"a wrap by tcsh":           {"0123456789 \babc\r\n", "0123456789abc\n"},
		"a full row redrawn":       {"0123456789\rX\r\nb", "X123456789\nb"},
		"up inside a wrapped line": {"0123456789ab\x1b[AX\r\n\r\nc", "01X3456789ab\nc"},
		"placed text":              {"\x1b[1;1Ha\x1b[1;4Hb\x1b[5;2Hc", "a  b\n c"},
		"a wrap by vim":            {"\x1b[H\r\n01234567899\x1b[3;1Habc", "\n0123456789abc"},
		"a wrap of wide letters":   {"日本語日本 \r語\r\n", "日本語日本語\n"},
		"a padded screen":          {"\x1b[H~         \x1b[2;1H~         \x1b[3;1H:", "~\n~\n:"},
		"a saved cursor":           {"got \x1b710%\x1b820%\x1b[s\x1b[u\r\n", "got 20%\n"},
		"a status line":            {"a\r\n\x1b7\x1b[24;0f20%\x1b8b\r\n", "a\n20%\nb\n"},
		"clear":                    {"kept\r\n\x1b[H\x1b[2Jnew", "kept\nnew"},
		"a title":                  {"\x1b]0;title\aa\x1b]8;;http://x\x1b\\b", "ab"},
		"a string to the line end": {"\x1b]lost?\r\nno", "lost?\nno"},
		"a string to the end":      {"\x1bPlost?", "lost?"},
		"a string to an escape":    {"\x1b]lost?\x1b[0m no", "lost? no"},
		"an endless string":        {"\x1b]" + long, long},
		"a broken sequence":        {"\x1b[12\r\nnext\x1b[é", "\nnexté"},
		"UTF-8":                    {"é€😀", "é€😀"},
		"Latin-1":                  {"caf\xe9 \xc4\xd6\xe9", "café ÄÖé"},
		"eight-bit controls":       {"a\xc2\x9bb\x9b", "ab\ufffd"},
	} {
		t.Run(name, func(t *testing.T) {
			terminal := termtext.Terminal{Columns: 10}
			assert.Equal(t, c.want, render(terminal, c.in))
			assert.Equal(t, c.want, render(terminal, strings.Split(c.in, "")...))
		})
	}
}

func TestFlushWritesOnlyWhatIsNew(t *testing.T) {
	var text strings.Builder
	w := termtext.NewWriter(&text, termtext.Terminal{})
	for _, step := range []struct{ in, want string }{
		{"$ ", "$ "},
		{"", ""},
		{"get\r\n10%", "get\n10%"},
		{"\r20%\r30%", "\n30%"},
		{"\r30%", ""},
		{"\r\nb\r\n", "\nb\n"},
		{"\x1b[2A99%\r\n\r\n$ ", "99%\n$ "},
	} {
		text.Reset()
		_, _ = io.WriteString(w, step.in)
		assert.Equal(t, step.want, string(w.Pending()))
		require.NoError(t, w.Flush())
		assert.Equal(t, step.want, text.String())
	}
}

func TestHiddenTextSurvivesNoRedraw(t *testing.T) {
	terminal := termtext.Terminal{Hide: func(line []byte) []termtext.Span {
		if i := bytes.Index(line, []byte("sécret")); i >= 0 {
			return []termtext.Span{{Start: i, End: i + len("sécret"), Label: "[x]"}}
		}
		return nil
	}}
	for redraw, want := range map[string]string{
		"\rX":             "X[x]",
		"\b \b":           "[x]",
		"\x1b[2D\x1b[K":   "[x]",
		"\r\x1b[P":        "[x]",
		"\b\b\x1b[@":      "[x] [x]",
		"\r\nb\x1b[A\rXY": "XY[x]\nb",
	} {
		assert.Equal(t, want, render(terminal, "séX\bcret"+redraw), "%q", redraw)
	}
}

func TestLittleIsHeld(t *testing.T) {
	for _, piece := range []string{"x", "line\n", "\x1b]x", "\x1b[9", "\x1b[99@x\b", "\x1b[99Cx", "\x1b[99B"} {
		w := termtext.NewWriter(io.Discard, termtext.Terminal{})
		_, _ = io.WriteString(w, strings.Repeat(piece, 50_000))
		assert.Less(t, len(w.Pending()), 10_000, "%q", piece)
	}
}

func TestPlainTextPassesWhateverTheFlushes(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", " ", "\t", "é", "😀", "\n", "0123456789", strings.Repeat("y", 5000)})
	rapid.Check(t, func(t *rapid.T) {
		var want, got strings.Builder
		w := termtext.NewWriter(&got, termtext.Terminal{Columns: 10, Rows: 3})
		for _, piece := range rapid.SliceOf(pieces).Draw(t, "pieces") {
			want.WriteString(piece)
			_, _ = io.WriteString(w, "\x1b[1m"+strings.ReplaceAll(piece, "\n", "\r\n"))
			if rapid.Bool().Draw(t, "flush") {
				require.NoError(t, w.Flush())
			}
		}
		require.NoError(t, w.Close())
		require.Equal(t, want.String(), got.String())
	})
}

func checkAnyBytes(t require.TestingT, in string, cut int) {
	terminal := termtext.Terminal{Columns: 7, Rows: 3}
	text := render(terminal, in)
	require.True(t, utf8.ValidString(text))
	require.False(t, strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }))
	require.Equal(t, text, render(terminal, in[:cut], in[cut:]))
}

func TestAnyBytesGiveTheSameTextHoweverSplit(t *testing.T) {
	pieces := rapid.SampledFrom(strings.Split("\x1b[,\x1b],\x1b,\a,\\,\r,\n,\b,2,;,A,B,C,D,H,J,K,P,X,@,7,8,word,é,日,\xe2,\x82", ","))
	rapid.Check(t, func(t *rapid.T) {
		in := strings.Join(rapid.SliceOfN(pieces, 0, 200).Draw(t, "pieces"), "")
		checkAnyBytes(t, in, rapid.IntRange(0, len(in)).Draw(t, "cut"))
	})
}

func FuzzWriter(f *testing.F) {
	f.Add("a\x1b[1;2Hb\r\n\x1b[A\x1b[2@\x1b]0;t\a\xe9€\b\x1b[J", uint(3))
	f.Fuzz(func(t *testing.T, in string, cut uint) {
		checkAnyBytes(t, in, int(cut%uint(len(in)+1)))
	})
}
