package tools

import (
	"encoding/base64"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

func TestFilePagesAddUpToOneReadWhereverTheyAreCut(t *testing.T) {
	const secret = "abcé-abc"
	masker := mask.New(mask.NewSecret("s", secret))
	pieces := []string{
		secret, secret[:7], "é-abc", base64.StdEncoding.EncodeToString([]byte(secret)),
		"x", "\n", "☃", "😀", "\xe2", "\x98", strings.Repeat(".", masker.Reach()),
	}
	rapid.Check(t, func(t *rapid.T) {
		file := []byte(strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 30).Draw(t, "pieces"), ""))
		limit, room := rapid.IntRange(1, 50).Draw(t, "limit"), rapid.IntRange(1, 99).Draw(t, "room")
		read := func(offset int64, room int) readResult {
			args := readArgs{Offset: offset, Limit: limit}
			window := args.window(masker)
			from := max(0, int(offset)-window.Before)
			data := file[from:min(int(offset)+window.Length, len(file))]
			excerpt := hostfs.Excerpt{Data: data, Start: int(offset) - from, Offset: offset}
			return newPager(masker, window, excerpt).page(args, false, func(page readResult) bool { return len(page.Content) <= room })
		}
		var followed, strided strings.Builder
		for offset, more := int64(0), true; more; more = offset > 0 {
			page := read(offset, room)
			require.True(t, utf8.ValidString(string(page.Content)) || !utf8.Valid(file))
			followed.WriteString(string(page.Content))
			offset = page.NextOffset
		}
		for offset := 0; offset < len(file); offset += limit {
			strided.WriteString(string(read(int64(offset), maxText).Content))
		}
		require.Equal(t, string(masker.Bytes(file)), followed.String())
		require.Equal(t, string(masker.Bytes(file)), strided.String())
	})
}
