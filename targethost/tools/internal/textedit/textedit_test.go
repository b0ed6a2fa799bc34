package textedit_test

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/textedit"
)

func open(text string) *textedit.File { return textedit.Open(mask.New(), "f", []byte(text)) }

func TestAFailedMatchSaysWhereAndWhy(t *testing.T) {
	file := open("server {\n\tlisten 80;\n\troot /srv;\n}\nserver {\n\tlisten 443 ssl;\n\troot /srv;\n}\n# root /srv\n")
	for old, want := range map[string]string{
		"root /srv":                             "3 times in f, at lines 3, 7, 9",
		"    listen 443 ssl;\n    root /srv;":   "6\t\tlisten 443 ssl;\n7\t\troot /srv;\nLine 6 differs only in spaces or tabs",
		"server {\n\tlisten 443 ssl;\n\tROOT /": `Line 7 differs in letter case: it has "\troot /srv;" where old has "\tROOT /"`,
		"listen 444 ssl":                        `Line 6 differs: it has "\tlisten 443 ssl;"`,
		"before\nserver {\n\tlisten 80;":        "past the file's start or end",
		"quite another thing":                   "nothing there is like it",
	} {
		_, _, err := file.Replace(old, "", false)
		require.ErrorIs(t, err, fault.NoMatch)
		assert.Contains(t, fault.From(err).Message(), want)
	}
}

func TestADiffLeadsFromTheOldTextToTheNew(t *testing.T) {
	text := rapid.Map(rapid.SliceOf(rapid.SampledFrom([]string{"a\n", "b\n", "\n", "c"})), func(parts []string) string {
		return strings.Join(parts, "")
	})
	rapid.Check(t, func(t *rapid.T) {
		start, end := text.Draw(t, "start"), text.Draw(t, "end")+"z\n"
		old, changed := "y\n"+start+text.Draw(t, "old")+end, "y\n"+start+text.Draw(t, "new")+end
		hunks, ok := open(old).Diff(open(changed))
		require.True(t, ok)
		require.Equal(t, changed, patch(t, old, hunks), hunks)
		_, _, _ = open(old).Replace(changed, "", false) // whatever it finds, it must not panic
	})
}

var hunkHeader = regexp.MustCompile(`^@@ -(\d+)\S* \+(\d+)`)

// patch applies hunks strictly: each must stand at the lines that it names.
func patch(t *rapid.T, old, hunks string) string {
	lines, taken := slices.Collect(strings.Lines(old)), 0
	var patched []string
	for line := range strings.Lines(hunks) {
		if header := hunkHeader.FindStringSubmatch(line); header != nil {
			from, _ := strconv.Atoi(header[1])
			patched, taken = append(patched, lines[taken:from-1]...), from-1
			require.Equal(t, strconv.Itoa(len(patched)+1), header[2], hunks)
			continue
		}
		if line[0] != '+' {
			require.Equal(t, lines[taken], line[1:], hunks)
			taken++
		}
		if line[0] != '-' {
			patched = append(patched, line[1:])
		}
	}
	return strings.Join(append(patched, lines[taken:]...), "")
}

func TestANewLineEndsAsItsNeighboursDo(t *testing.T) {
	const mixed = "a\r\nb\r\nc\nd\ne\r\nf"
	for _, c := range []struct{ old, new, want string }{
		{"a", "a\nx", "a\r\nx\r\nb\r\nc\nd\ne\r\nf"},
		{"a\n", "a\nx\n", "a\r\nx\r\nb\r\nc\nd\ne\r\nf"},
		{"\nb", "\nx\nb", "a\r\nx\r\nb\r\nc\nd\ne\r\nf"},
		{"c", "c\nx", "a\r\nb\r\nc\nx\nd\ne\r\nf"},
		{"c\nd", "c\nx\nd", "a\r\nb\r\nc\nx\nd\ne\r\nf"},
		{"f", "f\nx", mixed + "\r\nx"},
	} {
		edited, _, err := open(mixed).Replace(c.old, c.new, false)
		require.NoError(t, err)
		assert.Equal(t, c.want, string(edited), "%q", c.old)
	}
}
