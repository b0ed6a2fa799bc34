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
	grams   [1 << gramBits / 64]uint64
	byFirst [256][]trigger
}

const (
	gramBits = 20
	gramSize = 4
	foldBit  = 0x20 // set in a lower-case letter
)

func hashGram(gram []byte) uint32 {
	return (binary.LittleEndian.Uint32(gram) | foldBit*0x01010101) * 0x9e3779b1 >> (32 - gramBits)
}

var index = sync.OnceValue(func() *triggerIndex {
	x := new(triggerIndex)
	for _, t := range slices.Concat(nameTriggers(), tokenTriggers(), hashTriggers(), programTriggers()) {
		x.add(t)
	}
	return x
})

func (x *triggerIndex) add(t trigger) {
	x.byFirst[t.text[0]|foldBit] = append(x.byFirst[t.text[0]|foldBit], t)
	for neighbour := range 256 {
		around := slices.Concat([]byte{byte(neighbour)}, []byte(t.text), []byte{byte(neighbour)})
		if len(t.text) >= gramSize {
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
	known := func(gram []byte) uint64 {
		hash := hashGram(gram)
		return grams[hash/64] >> (hash % 64)
	}
	for ; at+14+gramSize <= len(data); at += 16 {
		b := (*[14 + gramSize]byte)(data[at:])
		if (known(b[0:])|known(b[2:])|known(b[4:])|known(b[6:]))&1 != 0 {
			break
		}
		if (known(b[8:])|known(b[10:])|known(b[12:])|known(b[14:]))&1 != 0 {
			at += 8
			break
		}
	}
	for ; at+gramSize <= len(data); at += 2 {
		if known(data[at:])&1 != 0 {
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
			s.try(x.byFirst[grams[tried]|foldBit], tried)
		}
	}
}

func (s *scan) try(triggers []trigger, at int) {
	second := s.data[at+1] | foldBit
	for i := range triggers {
		if t := &triggers[i]; t.text[1]|foldBit == second && hasPrefixFold(s.data[at:], t.text) {
			t.rule(s, at)
		}
	}
}
