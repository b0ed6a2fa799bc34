package tools

import (
	"encoding/base64"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hostlink-sdk/hostlink/mask"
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
		fetch := func(offset int64, length int) ([]byte, error) {
			return file[min(int(offset), len(file)):min(int(offset)+length, len(file))], nil
		}
		limit := rapid.IntRange(1, 50).Draw(t, "limit")
		var followed, strided strings.Builder
		for offset, more := int64(0), true; more; more = offset > 0 {
			page, _, err := readPage(masker, fetch, offset, limit)
			require.NoError(t, err)
			require.True(t, utf8.ValidString(string(page.Content)) || !utf8.Valid(file))
			followed.WriteString(string(page.Content))
			offset = page.NextOffset
		}
		for offset := 0; offset < len(file); offset += limit {
			page, _, err := readPage(masker, fetch, int64(offset), limit)
			require.NoError(t, err)
			strided.WriteString(string(page.Content))
		}
		require.Equal(t, string(masker.Bytes(file)), followed.String())
		require.Equal(t, string(masker.Bytes(file)), strided.String())
	})
}
