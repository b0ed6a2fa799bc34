package needle

import "encoding/binary"

// Every spelling of a pattern is at least prefixSize bytes long, so reading a
// gram at every stride-th place meets one that lies inside those first bytes.
const (
	prefixSize = MinLength
	gramSize   = 4
	stride     = prefixSize - gramSize + 1
)

const tableBits = 19

// A table is a set of hashes, one bit each.
type table [1 << tableBits / 64]uint64

func (t *table) add(hash uint32)      { t[hash>>(38-tableBits)] |= 1 << (hash & 63) }
func (t *table) has(hash uint32) bool { return t[hash>>(38-tableBits)]&(1<<(hash&63)) != 0 }

func hashGram(gram uint32) uint32 { return gram * 0x9e3779b1 }

// hashPrefix hashes the lowest prefixSize bytes of prefix.
func hashPrefix(prefix uint64) uint32 {
	return uint32(prefix & (1<<(8*prefixSize) - 1) * 0x9e3779b97f4a7c15 >> 32)
}

// A filter rules out nearly every place in the data without looking at a
// pattern. It knows each way in which a pattern's first bytes can be written,
// line breaks and escaped characters included.
type filter struct {
	grams, prefixes table
}

// add completes prefix, which holds size bytes with the first lowest, in every
// way that symbols allow.
func (f *filter) add(a *alphabet, symbols []symbol, wrapped bool, prefix uint64, size int) {
	if size >= prefixSize {
		f.prefixes.add(hashPrefix(prefix))
		for offset := range stride {
			f.grams.add(hashGram(uint32(prefix >> (8 * offset))))
		}
		return
	}
	for _, spelling := range a.spellings(symbols[0]) {
		longer, end := extend(prefix, size, spelling)
		f.add(a, symbols[1:], wrapped, longer, end)
		if !wrapped || end >= prefixSize {
			continue
		}
		for _, lineBreak := range lineBreaks() {
			broken, end := extend(longer, end, lineBreak)
			f.add(a, symbols[1:], wrapped, broken, end)
		}
	}
}

func extend(prefix uint64, size int, text string) (uint64, int) {
	for i := range len(text) {
		prefix |= uint64(text[i]) << (8 * (size + i))
	}
	return prefix, size + len(text)
}

// nextGram returns the first of at, at+stride and so on that may hold a known
// gram, or len(data). Nearly all of a search's time is spent here.
func (f *filter) nextGram(data []byte, at int) int {
	grams := &f.grams
	known := func(b []byte) bool { return grams.has(hashGram(binary.LittleEndian.Uint32(b))) }
	for ; at+8*stride+gramSize <= len(data); at += 8 * stride {
		block := (*[8*stride + gramSize]byte)(data[at:])
		switch {
		case known(block[0:]):
			return at
		case known(block[stride:]):
			return at + stride
		case known(block[2*stride:]):
			return at + 2*stride
		case known(block[3*stride:]):
			return at + 3*stride
		case known(block[4*stride:]):
			return at + 4*stride
		case known(block[5*stride:]):
			return at + 5*stride
		case known(block[6*stride:]):
			return at + 6*stride
		case known(block[7*stride:]):
			return at + 7*stride
		}
	}
	for ; at+gramSize <= len(data); at += stride {
		if known(data[at:]) {
			return at
		}
	}
	return len(data)
}

// mayStart reports whether a pattern may start at data[at:], byte for byte.
func (f *filter) mayStart(data []byte, at int) bool {
	if at+prefixSize > len(data) {
		return false
	}
	low, high := binary.LittleEndian.Uint32(data[at:]), binary.LittleEndian.Uint16(data[at+4:])
	return f.prefixes.has(hashPrefix(uint64(low) | uint64(high)<<32))
}

// visiblePrefix returns the first bytes of data[at:] that are in no escape sequence.
func visiblePrefix(data []byte, at int) uint64 {
	var prefix uint64
	for size := range prefixSize {
		if at = skipEscapes(data, at); at == len(data) {
			break
		}
		prefix |= uint64(data[at]) << (8 * size)
		at++
	}
	return prefix
}
