package readbuf_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hostlink-sdk/hostlink/internal/ssh/readbuf"
)

func TestABufferGrowsOnlyWhenFilledAndUpToALimit(t *testing.T) {
	buffer := readbuf.First()
	for _, want := range []int{2 << 10, 16 << 10, 128 << 10, 256 << 10, 256 << 10} {
		assert.Len(t, buffer, want)
		assert.Len(t, readbuf.Next(buffer, len(buffer)-1), want)
		buffer = readbuf.Next(buffer, len(buffer))
	}
}
