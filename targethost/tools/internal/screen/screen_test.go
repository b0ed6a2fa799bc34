package screen_test

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hostlink-sdk/hostlink/internal/dev/seeded"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/screen"
)

func TestMain(m *testing.M) { seeded.Main(m) }

const (
	secret        = "Tr0ub4dor &3xyzQ"
	columns, rows = 40, 8

	hideCursor, enterAlt, leaveAlt  = "\x1b[?25l", "\x1b[?1049h", "\x1b[?1049l"
	blue, grey, red, reverse, plain = "\x1b[44m", "\x1b[47m", "\x1b[41m", "\x1b[7m", "\x1b[m"
)

var masker = mask.New(mask.NewSecret("pw", secret), mask.NewSecret("tab", "with\ta-tab-in-it"),
	mask.NewSecret("wide", "秘密の合言葉です"))

func draw(pieces ...string) *screen.Screen {
	s := screen.New(screen.Config{Columns: columns, Rows: rows, Exact: masker, Masker: masker.WithPieces()})
	for _, piece := range pieces {
		_, _ = io.WriteString(s, piece)
	}
	return s
}

func at(row, column int) string { return fmt.Sprintf("\x1b[%d;%dH", row, column) }

// dialog draws lines of ten columns in a box, on a backdrop.
func dialog(lines ...string) string {
	text := hideCursor + blue + "\x1b[2J" + grey + at(2, 9) + "\x1b(0lqqqqqqqqqqk\x1b(B"
	for i, line := range lines {
		text += at(3+i, 9) + "│" + strings.Repeat(" ", 10) + "│" + at(3+i, 10) + line + grey
	}
	return text + at(3+len(lines), 9) + "└──────────┘"
}

func TestText(t *testing.T) {
	for name, c := range map[string]struct{ in, want string }{
		"a prompt":            {"a\r\n\r\n$ ", "a\n\n$ ‸"},
		"the cursor in text":  {"word\b\b", "wo‸rd"},
		"a dialog":            {dialog("Sure?", "", "<Y>  "+red+"<N>"), "┌──┐\n│Sure?     │\n│<Y>  «<N>»  │\n└──┘"},
		"reverse video":       {hideCursor + reverse + " ^X " + plain + "Exit", " «^X» Exit"},
		"a selected row":      {hideCursor + "a\r\n" + blue + "b  c\x1b[K" + plain + "\r\nd", "a\n«b  c»\nd"},
		"an empty checkbox":   {hideCursor + "[" + red + " " + plain + "] a" + red + "    ", "[« »] a"},
		"coloured letters":    {hideCursor + "\x1b[1;31mred\x1b[38;5;200;48;2;1;2;3mlit", "red«lit»"},
		"an indent":           {hideCursor + "a:\r\n" + strings.Repeat(" ", 20) + "b", "a:\n" + strings.Repeat(" ", 20) + "b"},
		"padding":             {hideCursor + "a" + at(1, 30) + "b" + at(8, 1) + "c", "a    b\n⋮ 6 empty rows\nc"},
		"equal rows":          {"x" + strings.Repeat("\r\n~", 6) + at(1, 1), "‸x\n~\n⋮ 5 more of the same"},
		"the other screen":    {"main" + enterAlt + "alt", "alt‸"},
		"and back":            {"main" + enterAlt + "alt" + leaveAlt, "main‸"},
		"a fresh one":         {enterAlt + "old" + leaveAlt + enterAlt + "new", "new‸"},
		"insert mode":         {"ac\b\x1b[4hb\x1b[4l", "ab‸c"},
		"a saved cursor":      {"a\x1b[s\r\nb\x1b[uc", "ac‸\nb"},
		"a scrolling region":  {"\x1b[1;2ra\r\nb" + at(3, 1) + "end" + at(2, 1) + "\nc", "b\nc‸\nend"},
		"wide and accented":   {"日本e\u0301\x1b[5Gx", "日本x‸"},
		"wide up to the edge": {at(1, 37) + "日本語x", strings.Repeat(" ", 36) + "日本\n語x‸"},
		"wide across it":      {at(1, 38) + "日本語x", strings.Repeat(" ", 37) + "日\n本語x‸"},
		"wide after it":       {at(1, 40) + "a日x", strings.Repeat(" ", 39) + "a\n日x‸"},
		"Latin-1":             {"caf\xe9 au lait \x9d!", "café au lait \ufffd!‸"},
		"an unfinished title": {"\x1b]lost?\r\nno", "lost?\nno‸"},
		"questions":           {"a\x1b[6n\x1b[c\x1b[>c\x1b[?2048h\x1b[?1$p\x1b]11;?\ab", "ab‸"},
		"a flood":             {strings.Repeat("old\r\n", 100_000) + "new", "old\n⋮ 6 more of the same\nnew‸"},
		"a long-lived screen": {enterAlt + "top\r\n" + strings.Repeat("\rtick", 40_000), "top\ntick‸"},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, draw(c.in).Text())
			assert.Equal(t, c.want, draw(strings.Split(c.in, "")...).Text())
		})
	}
}

func TestFullScreen(t *testing.T) {
	const keysOn, keysOff, home = "\x1b[?1h", "\x1b[?1l", "\x1b[H"
	for in, want := range map[string]bool{
		"text": false, home + "\x1b[2J": false, keysOn + "a line editor": false,
		enterAlt: true, enterAlt + leaveAlt: false, enterAlt + "\x1bc": false,
		keysOn + home: true, keysOn + home + keysOff: false,
	} {
		assert.Equal(t, want, draw(in).FullScreen(), "%q", in)
	}
}

func TestSecretsAreMaskedHoweverDrawn(t *testing.T) {
	head, tail := secret[:7], secret[7:]
	for name, in := range map[string]string{
		"highlighted in part":   head + reverse + tail[:4] + plain + tail[4:],
		"under the cursor":      secret + "\x1b[5D",
		"backwards":             at(1, 8) + tail + at(1, 1) + head,
		"put together":          head + "X" + tail + at(1, 8) + "\x1b[P",
		"wrapped":               at(1, 34) + secret,
		"wrapped at its blank":  at(1, 31) + secret,
		"wrapped by a program":  at(1, 34) + head + at(2, 1) + tail,
		"wrapped in a box":      dialog("is "+head, tail),
		"a box breaks its word": dialog(secret[:9], secret[10:]),
		"half scrolled away":    at(1, 34) + secret + strings.Repeat("\r\n", rows-1),
		"half covered":          secret + "\r[dialog]",
		"wrapped, half erased":  at(1, 34) + secret + at(1, 1) + "\x1b[K",
		"pushed over the edge":  secret + "\r\x1b[33@",
		"typed into":            secret + at(1, 8) + "\x1b[@X",
		"cut by the right edge": at(1, 30) + secret[:10] + reverse + ">",
		"cut by the left edge":  "<" + secret[5:] + " and on",
		"drawn over the edge":   "\x1b[?7l" + at(1, 29) + secret,
		"wide, and wrapped":     at(1, 34) + "秘密の合言葉です",
		"with a tab":            "with\ta-tab-in-it",
	} {
		text := draw(in).Text()
		assert.Contains(t, text, "[masked:", name)
		for _, piece := range []string{"Tr0", "ub4", "&3", "xyz", "in-it", "秘", "す"} {
			assert.NotContains(t, screen.WithoutMarks(text), piece, name)
		}
	}
}

func TestAPlaceholderMovesNothing(t *testing.T) {
	s := draw(hideCursor, "pw="+secret+" old", at(1, 21)+"new")
	assert.Equal(t, "pw=[masked:pw] new", s.Text())
	_, _ = io.WriteString(s, at(1, 5)+"est\x1b[K")
	assert.Equal(t, "pw=Test", s.Text(), "the T is the secret's, and was not drawn again")
}

func TestAPieceTakesItsOwnRowAlone(t *testing.T) {
	assert.Equal(t, "a    [masked:pw]\nthe next row", draw(hideCursor, "a", at(1, 30), secret[:10], ">the next row").Text())
}

func TestAFoundSecretIsMaskedAcrossTheMargin(t *testing.T) {
	finds := masker.WithFinder(mask.NewFinder(), mask.Source{})
	for column := 15; column < columns; column++ {
		s := screen.New(screen.Config{Columns: columns, Rows: rows, Exact: masker, Masker: finds})
		_, _ = io.WriteString(s, at(1, column)+"DB_PASSWORD=q8Zr7kVw2MxJ5nLt\r\nPORT=80")
		assert.Regexp(t, `^DB_PASSWORD=(\[masked:[^]]+\])+PORT=80‸$`, strings.Join(strings.Fields(s.Text()), ""))
	}
}

func TestAHalfDrawnSecretConfirmsNoCharacter(t *testing.T) {
	assert.Equal(t, "is "+secret[:5]+"‸", draw("is "+secret[:5]).Text())
	for _, drawn := range []string{secret[:6], secret[:8], secret[:7] + "?"} {
		assert.Equal(t, "is …‸", draw("is "+drawn).Text())
	}
}

func TestASecretDrawnInAnyOrderIsMasked(t *testing.T) {
	styles := rapid.SampledFrom([]string{"", "", reverse, red, plain})
	rapid.Check(t, func(t *rapid.T) {
		start, cells := rapid.IntRange(0, columns*rows-len(secret)-1).Draw(t, "start"), []string{}
		for i, char := range secret {
			cells = append(cells, at((start+i)/columns+1, (start+i)%columns+1)+styles.Draw(t, "style")+string(char))
		}
		text := screen.WithoutMarks(draw(rapid.Permutation(cells).Draw(t, "order")...).Text())
		require.Contains(t, []string{"[masked:pw]", "[masked:pw][masked:pw]"}, strings.Join(strings.Fields(text), ""))
	})
}

func TestLittleIsHeldUntilAScreenIsWanted(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	s := draw()
	for range 1000 {
		_, _ = io.WriteString(s, "a line\r\n")
	}
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))
	assert.Less(t, len(draw(strings.Repeat("\u0301\u200d😀\u1100", 10_000), strings.Repeat("\u0301", 10_000)).Text()), 4000)
}

func checkAnyBytes(t require.TestingT, in string) {
	text := draw(in).Text()
	require.True(t, utf8.ValidString(text))
	require.False(t, strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' }), "%q", text)
}

func TestAnyBytesGiveText(t *testing.T) {
	numbers := rapid.SampledFrom([]string{"", "0", "1", "2", "4", "7", "9", "39", "40", "9999", "?6", "?7", "?47", "2;5", "9;99"})
	finals := rapid.SampledFrom(strings.Split("@ABCDEFGHIJKLMPSTXZ`abdefghlmrsu", ""))
	pieces := rapid.OneOf(
		rapid.Custom(func(t *rapid.T) string { return "\x1b[" + numbers.Draw(t, "numbers") + finals.Draw(t, "final") }),
		rapid.SampledFrom(strings.Split("\x1b,\x1bM,\x1b7,\x1b8,\x1bc,\x1bH,\r,\n,\b,\t,word,日,\u0301,\xe2,"+secret, ",")))
	rapid.Check(t, func(t *rapid.T) {
		checkAnyBytes(t, strings.Join(rapid.SliceOfN(pieces, 50, 200).Draw(t, "pieces"), ""))
	})
}

func FuzzScreen(f *testing.F) {
	f.Add(dialog("日本", secret[:9]) + "\x1b[2;5r\x1b[3L\x1b[9@\x1b[4h\xe9\x1b[5b\t\x1b[Z")
	f.Fuzz(func(t *testing.T, in string) { checkAnyBytes(t, in) })
}
