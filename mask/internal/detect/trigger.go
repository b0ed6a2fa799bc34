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

// A triggerIndex rules out nearly every place by the four bytes at every second one. So
// it knows two grams of each trigger, a byte apart. Each gram is in one of 32 groups.
type triggerIndex struct {
	// halves has, for two bytes, the groups with a gram that begins so in its upper
	// half, and those with one that ends so in its lower.
	halves [1 << 16]uint64
	byPair [1 << 10][]trigger // by their first two bytes
}

const (
	gramSize = 4
	groups   = 32
	foldBit  = 0x20 // set in a lower-case letter
)

func hashPair(first, second byte) uint { return uint(first%32)<<5 | uint(second%32) }

var index = sync.OnceValue(func() *triggerIndex {
	x := new(triggerIndex)
	for i, t := range slices.Concat(nameTriggers(), tokenTriggers(), hashTriggers(), programTriggers()) {
		x.add(t, 2*i)
	}
	return x
})

func (x *triggerIndex) add(t trigger, group int) {
	pair := hashPair(t.text[0], t.text[1])
	x.byPair[pair] = append(x.byPair[pair], t)
	for neighbour := range 256 {
		around := slices.Concat([]byte{byte(neighbour)}, []byte(t.text), []byte{byte(neighbour)})
		if len(t.text) > gramSize {
			around = around[1:]
		}
		for shift := range 2 {
			bit := uint64(1) << ((group + shift) % groups)
			for _, folds := range []uint16{0, foldBit, foldBit << 8, foldBit<<8 | foldBit} {
				x.halves[binary.LittleEndian.Uint16(around[shift:])^folds] |= bit << groups
				x.halves[binary.LittleEndian.Uint16(around[shift+2:])^folds] |= bit
			}
		}
	}
}

// next returns the first of at, at+2 and so on that may hold a known gram, or
// len(data). Nearly all of a search's time is spent here.
func (x *triggerIndex) next(data []byte, at int) int {
	halves := &x.halves
	half := func(two []byte) uint64 { return halves[binary.LittleEndian.Uint16(two)] }
	for at+gramSize <= len(data) {
		// Four places at a time, and then those four one by one.
		for ; at+18 <= len(data); at += 16 {
			b := (*[18]byte)(data[at:])
			h0, h1, h2, h3, h4 := half(b[0:]), half(b[2:]), half(b[4:]), half(b[6:]), half(b[8:])
			if h0>>groups&h1|h1>>groups&h2|h2>>groups&h3|h3>>groups&h4 != 0 {
				break
			}
			h5, h6, h7, h8 := half(b[10:]), half(b[12:]), half(b[14:]), half(b[16:])
			if h4>>groups&h5|h5>>groups&h6|h6>>groups&h7|h7>>groups&h8 != 0 {
				at += 8
				break
			}
		}
		for end := min(at+8, len(data)-gramSize+1); at < end; at += 2 {
			if half(data[at:])>>groups&half(data[at+2:]) != 0 {
				return at
			}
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
