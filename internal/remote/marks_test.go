package remote

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"
)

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
