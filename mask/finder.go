package mask

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/hostlink-sdk/hostlink/mask/internal/detect"
	"github.com/hostlink-sdk/hostlink/mask/internal/needle"
)

// What a Finder remembers is bounded by each of these.
const (
	maxValues  = 10_000
	maxBytes   = 4 << 20
	maxNeedles = 1000 // a password is one, and a key one for each line
	maxInFull  = 50   // values sought in every form; later ones as text and in base64
	maxAlike   = 32   // needles that begin alike, all of which are tried where one is
	// maxNeedle keeps every form of a remembered value within detect.Reach.
	maxNeedle, maxOutline = 1 << 10, 4 << 10
)

// A Finder finds secrets that nobody gave it, and remembers them: private keys,
// tokens with well-known prefixes, password hashes, passwords in URLs, and the
// values of names that say secret. [Masker.WithFinder] puts it to work.
//
// Each value gets a placeholder of its own, such as [masked:password.1.run-k7f2xq],
// which stands for exactly the bytes that it replaced. The last part tells one
// Finder's placeholders from another's. A Finder is safe for concurrent use.
type Finder struct {
	tag     string
	mu      sync.RWMutex
	*memory // where fmt cannot call Format, it prints this as an address
}

type memory struct {
	salt    string
	byValue map[string]*entry
	byName  map[string]*entry // by placeholder
	size    int               // of the values
	needles []needle.Needle   // of the strong ones
	inFull  int               // how many of those are sought in every form
	alike   map[string]int    // how many there are, by their first bytes
	// joined has, for each masker's set, one that also holds the needles above, so
	// that a text is searched once for both.
	joined map[*needle.Set]*needle.Set
}

type entry struct {
	Found
	placeholder string
	learnt      bool // its needles are in the set, or never will be
}

// A Source says where the text that a masker is given comes from.
type Source struct {
	// Name is whose text it is, such as a server's id.
	Name string
	// Place says more, for a person: a path or a command.
	Place string
	// Exempt, unless nil, reports whether a value is to be left as it is, such as one
	// that the reader wrote. It must be safe for concurrent use.
	Exempt func(value []byte) bool
}

// Found is what one of a [Finder]'s placeholders stands for.
type Found struct {
	Secret Secret
	// Places holds, by [Source.Name], the Place where each source first showed it.
	Places map[string]string
	// Garbled says that it is a private key with other text between its lines, such as
	// the numbers that grep -n adds. Put anywhere else, it would be no key.
	Garbled bool
}

// NewFinder returns a Finder that has found nothing yet.
func NewFinder() *Finder {
	return &Finder{tag: strings.ToLower(rand.Text()[:6]), memory: &memory{
		salt: rand.Text(), byValue: map[string]*entry{}, byName: map[string]*entry{},
		alike: map[string]int{}, joined: map[*needle.Set]*needle.Set{},
	}}
}

// WithFinder returns a masker that also replaces what f finds, and wherever it
// appears, each strong value that f has found before. It replaces any
// Finder of m's. For each result of [New] that it works with, f keeps a few MiB.
func (m *Masker) WithFinder(f *Finder, source Source) *Masker {
	with := *m
	with.finder, with.source = f, source
	return &with
}

// Lookup returns what a placeholder stands for. It fails for another Finder's, and
// for a value that came after f had 10,000 of them or 4 MiB.
func (f *Finder) Lookup(placeholder string) (Found, bool) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	e, ok := f.byName[placeholder]
	if !ok {
		return Found{}, false
	}
	found := e.Found
	found.Places = maps.Clone(e.Places)
	return found, true
}

// Knows reports whether f remembers value.
func (f *Finder) Knows(value []byte) bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.byValue[string(value)] != nil
}

// Format prints nothing of what f holds, for every verb.
func (f *Finder) Format(s fmt.State, _ rune) { _, _ = io.WriteString(s, "mask.Finder") }

const maxFoundPlaceholder = 64 // bytes

var foundPlaceholder = regexp.MustCompile(`\[masked:[a-z-]{1,11}\.[0-9]{1,10}\.run-[a-z2-7]{6}\]`)

// FoundPlaceholders returns the placeholders in text that some [Finder] may have
// written, in order.
func FoundPlaceholders(text string) []string { return foundPlaceholder.FindAllString(text, -1) }

// placeholder returns what stands for value, which source has shown.
func (f *Finder) placeholder(value []byte, kind detect.Kind, source Source) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if e := f.remember(value, kind); e != nil {
		if _, shown := e.Places[source.Name]; !shown {
			e.Places[source.Name] = source.Place
		}
		return e.placeholder
	}
	// With no room to count it, a salted digest keeps its number the same.
	digest := sha256.Sum256(append([]byte(f.salt), value...))
	return Secret{Name: f.name(kind, maxValues+1+uint64(binary.BigEndian.Uint32(digest[:])))}.String()
}

func (f *Finder) name(kind detect.Kind, number uint64) string {
	return kind.String() + "." + strconv.FormatUint(number, 10) + ".run-" + f.tag
}

// remember returns value's entry, or nil if there is no room for one.
func (f *Finder) remember(value []byte, kind detect.Kind) *entry {
	e := f.byValue[string(value)]
	if e != nil || len(f.byValue) == maxValues || f.size+len(value) > maxBytes {
		return e
	}
	secret := NewSecret(f.name(kind, uint64(len(f.byValue)+1)), string(value))
	e = &entry{Found: Found{Secret: secret, Places: map[string]string{}}, placeholder: secret.String()}
	e.Garbled = kind == detect.PrivateKey && isGarbled(secret.Reveal())
	f.byValue[secret.Reveal()], f.byName[e.placeholder] = e, e
	f.size += len(value)
	return e
}

// learn has value masked wherever it appears from now on, if it is strong.
func (f *Finder) learn(value []byte, kind detect.Kind) {
	f.mu.Lock()
	defer f.mu.Unlock()
	e := f.remember(value, kind)
	if e == nil || e.learnt || len(f.needles) >= maxNeedles {
		return
	}
	e.learnt = true
	for _, n := range foundNeedles(e.Secret, kind) {
		start := n.Text[:needle.MinLength]
		if f.alike[start] == maxAlike {
			continue
		}
		f.alike[start]++
		if n.ID, n.Outline = foundID(kind), n.Outline || f.inFull == maxInFull; !n.Outline {
			f.inFull++
		}
		f.needles = append(f.needles, n)
		for _, set := range f.joined {
			set.Add(n)
		}
	}
}

// hold returns a set with the needles of given and those of f, or nil if there are
// none. It stays as it is until release is called. A nil Finder adds nothing.
func (f *Finder) hold(given *needle.Set) *needle.Set {
	if f == nil {
		return given
	}
	if f.mu.RLock(); len(f.needles) == 0 {
		return given
	}
	if f.joined[given] == nil {
		f.mu.RUnlock()
		f.join(given)
		f.mu.RLock()
	}
	return f.joined[given]
}

func (f *Finder) release() {
	if f != nil {
		f.mu.RUnlock()
	}
}

func (f *Finder) join(given *needle.Set) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.joined[given] == nil {
		f.joined[given] = given.Grown(maxNeedles)
		for _, n := range f.needles {
			f.joined[given].Add(n)
		}
	}
}

// A match's ID is an index into a masker's placeholders, or below zero the kind of a
// found secret.
func foundID(kind detect.Kind) int { return -1 - int(kind) }
func kindOf(id int) detect.Kind    { return detect.Kind(-1 - id) }
