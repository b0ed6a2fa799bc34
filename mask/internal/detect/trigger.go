package detect

import (
	"encoding/binary"
	"slices"
	"sync"
)

// A trigger is text of three bytes or more, in either case, at which a rule starts.
type trigger struct {
	text string
	rule func(s *scan, at int)
}

// A triggerIndex rules out nearly every place by a hash of the four bytes at every
// second one. So it knows two grams of each trigger, a byte apart.
type triggerIndex struct {
	grams  [1 << gramBits / 64]uint64
	byPair [1 << 10][]trigger // by their first two bytes
}

const (
	gramBits = 20
	gramSize = 4
	foldBit  = 0x20 // set in a lower-case letter
)

func hashGram(gram []byte) uint32 {
	return (binary.LittleEndian.Uint32(gram) | foldBit*0x01010101) * 0x9e3779b1 >> (32 - gramBits)
}

func hashPair(first, second byte) uint { return uint(first%32)<<5 | uint(second%32) }

var index = sync.OnceValue(func() *triggerIndex {
	x := new(triggerIndex)
	for _, t := range slices.Concat(nameTriggers(), tokenTriggers(), hashTriggers(), programTriggers()) {
		x.add(t)
	}
	return x
})

func (x *triggerIndex) add(t trigger) {
	pair := hashPair(t.text[0], t.text[1])
	x.byPair[pair] = append(x.byPair[pair], t)
	for neighbour := range 256 {
		around := slices.Concat([]byte{byte(neighbour)}, []byte(t.text), []byte{byte(neighbour)})
		if len(t.text) > gramSize {
			around = around[1:]
		}
		for _, hash := range []uint32{hashGram(around), hashGram(around[1:])} {
			x.grams[hash/64] |= 1 << (hash % 64)
		}
	}
}

// next returns the first of at, at+2 and so on that may hold a known gram, or
// len(data). Nearly all of a search's time is spent here.
func (x *triggerIndex) next(data []byte, at int) int {
	grams := &x.grams
	known := func(gram []byte) bool {
		hash := hashGram(gram)
		return grams[hash/64]&(1<<(hash%64)) != 0
	}
	for ; at+14+gramSize <= len(data); at += 16 {
		switch b := (*[14 + gramSize]byte)(data[at:]); {
		case known(b[0:]):
			return at
		case known(b[2:]):
			return at + 2
		case known(b[4:]):
			return at + 4
		case known(b[6:]):
			return at + 6
		case known(b[8:]):
			return at + 8
		case known(b[10:]):
			return at + 10
		case known(b[12:]):
			return at + 12
		case known(b[14:]):
			return at + 14
		}
	}
	for ; at+gramSize <= len(data); at += 2 {
		if known(data[at:]) {
			return at
		}
	}
	return len(data)
}

// triggered runs the rule of each trigger that starts before data[limit].
func (s *scan) triggered(limit int) {
	x, grams, tried := index(), s.data[:min(len(s.data), limit+2*gramSize)], 0
	for at := x.next(grams, 0); at < len(grams); at = x.next(grams, at+2) {
		for tried = max(tried, at-1); tried <= at+1; tried++ {
			for _, t := range x.byPair[hashPair(grams[tried], grams[tried+1])] {
				if hasPrefixFold(s.data[tried:], t.text) {
					t.rule(s, tried)
				}
			}
		}
	}
}
