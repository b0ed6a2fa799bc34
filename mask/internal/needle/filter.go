package needle

import "encoding/binary"

// Every spelling of a pattern is at least prefixSize bytes long, so reading a
// gram at every stride-th place meets one that lies inside those first bytes.
const (
	prefixSize = MinLength
	gramSize   = 4
	stride     = prefixSize - gramSize + 1
)

// The grams are read at every step, so their table has a fixed size, a power of
// two. The tables of prefixes grow with the needles.
const gramBits, prefixWordsPerNeedle = 21, 96

// Each table is a set of hashes. A gram is one bit, which is quick, and a prefix
// is three bits of one word, which is seldom wrong.
type (
	gramTable   [1 << gramBits / 64]uint64
	prefixTable []uint64
)

func (t *gramTable) add(hash uint32)      { t[hash>>(38-gramBits)] |= 1 << (hash & 63) }
func (t *gramTable) has(hash uint32) bool { return t[hash>>(38-gramBits)]&(1<<(hash&63)) != 0 }

func (t prefixTable) add(hash uint32)          { *t.word(hash) |= threeBits(hash) }
func (t prefixTable) has(hash uint32) bool     { return threeBits(hash)&^*t.word(hash) == 0 }
func (t prefixTable) word(hash uint32) *uint64 { return &t[uint64(hash)*uint64(len(t))>>32] }

func threeBits(hash uint32) uint64 { return 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) }

func hashGram(gram uint32) uint32 { return gram * 0x9e3779b1 }

// hashPrefix hashes the lowest prefixSize bytes of prefix.
func hashPrefix(prefix uint64) uint32 {
	return uint32(prefix & (1<<(8*prefixSize) - 1) * 0x9e3779b97f4a7c15 >> 32)
}

// A filter rules out nearly every place in the data without looking at a
// pattern. It knows each way in which a pattern's first bytes can be written,
// line breaks and escaped characters included.
type filter struct {
	// Pieces have most of the grams, so a search for whole needles has a table without them.
	allGrams, wholeGrams gramTable
	// starts holds the prefixes of the patterns, and sequels those of what is left
	// of them when a line ends after one symbol or two.
	starts, sequels prefixTable
}

func newFilter(needles int) *filter {
	words := max(2048, needles*prefixWordsPerNeedle)
	return &filter{starts: make(prefixTable, words), sequels: make(prefixTable, words)}
}

func (f *filter) add(a *alphabet, p *pattern) {
	f.complete(a, f.starts, p.piece, p.body, p.layout, 0, 0)
	for taken := 1; taken <= 2; taken++ {
		switch p.layout {
		case wrapped:
			f.complete(a, f.sequels, p.piece, p.body[taken:], unbroken, 0, 0)
		case hexRows, charRows:
			f.complete(a, f.sequels, p.piece, p.body[taken:], p.layout, 0, 0)
		}
	}
}

// complete adds prefix, which holds size bytes with the first lowest, to table
// in every way in which symbols can go on from it.
func (f *filter) complete(
	a *alphabet, table prefixTable, piece Piece, symbols []symbol, l layout, prefix uint64, size int,
) {
	if size >= prefixSize {
		table.add(hashPrefix(prefix))
		for offset := range stride {
			gram := hashGram(uint32(prefix >> (8 * offset)))
			if f.allGrams.add(gram); piece == Whole {
				f.wholeGrams.add(gram)
			}
		}
		return
	}
	if len(symbols) == 0 {
		return
	}
	var room [10]string
	for _, spelling := range a.spellings(symbols[0]) {
		gaps := room[:1]
		if size > 0 {
			gaps = l.gaps(room[:0], size, spelling)
		}
		for _, gap := range gaps {
			longer, end := extend(prefix, size, gap)
			longer, end = extend(longer, end, spelling)
			f.complete(a, table, piece, symbols[1:], l, longer, end)
		}
	}
}

func extend(prefix uint64, size int, text string) (uint64, int) {
	for i := range len(text) {
		prefix |= uint64(text[i]) << (8 * (size + i))
	}
	return prefix, size + len(text)
}

// next returns the first of at, at+stride and so on that may hold a known
// gram, or len(data). Nearly all of a search's time is spent here.
func (t *gramTable) next(data []byte, at int) int {
	known := func(b []byte) bool { return t.has(hashGram(binary.LittleEndian.Uint32(b))) }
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

// prefixAt hashes the prefix at data[at:], which must hold one.
func prefixAt(data []byte, at int) uint32 {
	low, high := binary.LittleEndian.Uint32(data[at:]), binary.LittleEndian.Uint16(data[at+4:])
	return hashPrefix(uint64(low) | uint64(high)<<32)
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
