package remote

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/hostlink-sdk/hostlink/internal/dev/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m) }

func FuzzSplitterIgnoresChunking(f *testing.F) {
	f.Add("a\xf8TAGE12\nb\xf8TAG\n\xf8T", uint(4))
	f.Fuzz(func(t *testing.T, input string, cut uint) {
		split := func(chunks ...string) string {
			var out strings.Builder
			s := splitter{
				prefix: markPrefix("TAG"),
				onText: func(text []byte) { out.Write(text) },
				onMark: func(kind byte, value int) { fmt.Fprintf(&out, "<%c%d>", kind, value) },
			}
			for _, chunk := range chunks {
				s.write([]byte(chunk))
			}
			s.release()
			return out.String()
		}
		cut %= uint(len(input) + 1)
		assert.Equal(t, split(input), split(input[:cut], input[cut:]))
	})
}

func TestSplitterFindsTheMarksHoweverTheStreamIsChunked(t *testing.T) {
	const tag = "ABCDEFGHIJKLMNOP"
	mark := "\xf8" + tag + "E137\n"
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOf(rapid.SampledFrom([]string{mark, "x", "\n", "\xf8", "\xf8ABC", "\xf8" + tag + "E is far too long for a mark"})).Draw(t, "parts")
		stream := strings.Join(parts, "")
		want := strings.ReplaceAll(stream, mark, "<E137>")

		var got strings.Builder
		s := splitter{
			prefix: markPrefix(tag),
			onText: func(text []byte) { got.Write(text) },
			onMark: func(kind byte, value int) { fmt.Fprintf(&got, "<%c%d>", kind, value) },
		}
		for stream != "" {
			n := rapid.IntRange(1, len(stream)).Draw(t, "chunk")
			s.write([]byte(stream[:n]))
			stream = stream[n:]
		}
		s.release()
		assert.Equal(t, want, got.String())
	})
}
