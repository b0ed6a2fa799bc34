// Package readbuf sizes a read buffer by the traffic. Most streams are short, and
// a large buffer would be the main cost of one; a long stream needs it for speed.
package readbuf

const firstSize, fullSize = 2 << 10, 256 << 10

// First returns the buffer for a stream's first read.
func First() []byte { return make([]byte, firstSize) }

// Next returns the buffer to use after a read of n bytes into buffer. It is a
// larger one, with none of the content, if that read filled it.
func Next(buffer []byte, n int) []byte {
	if n == len(buffer) && n < fullSize {
		return make([]byte, min(8*n, fullSize))
	}
	return buffer
}
