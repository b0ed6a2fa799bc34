// Package detect finds secrets by their shape and by what stands before them:
// private keys, tokens, password hashes, passwords in URLs, and the values of
// names that say secret.
//
// It keeps no state. What is found at a place depends on the Context bytes before
// it and the Reach bytes from it on, so a stream can be searched in windows.
package detect

const (
	// Context is how far before a secret the bytes that mark it may stand.
	Context = 512
	// Reach is the most bytes that a secret takes, with those that mark its end.
	Reach = 16 << 10

	maxValue = Reach - Context
)

// A Kind says what a secret is for, in one word.
type Kind uint8

// The kinds.
const (
	Password Kind = iota
	Token
	Secret
	Key
	PrivateKey
	Hash
)

func (k Kind) String() string {
	return [...]string{"password", "token", "secret", "key", "private-key", "hash"}[k]
}

// A Finding is a value at data[Start:End] that stands where a secret would.
type Finding struct {
	Start, End int
	Kind       Kind
	// Likely says that the value looks like a secret too, and not like code, prose,
	// a path or a setting.
	Likely bool
}

// A scan is one search of data.
type scan struct {
	data  []byte
	found []Finding
	// open is the start of the first value that more data could lengthen or complete.
	open int
	// The rules for names and for shapes go on from these, so that no long value is
	// read twice.
	namedEnd, shapedEnd int
}

// Find appends to found the values that start before data[limit], in no order.
// They may overlap, and a few may start later.
func Find(found []Finding, data []byte, limit int) []Finding {
	s := scan{data: data, found: found, open: len(data)}
	s.run(min(limit, len(data)))
	return s.found
}

// Open returns the start of the first value that data may end in the middle of, or
// len(data). That depends on the value's place and white space, not on what it is.
func Open(data []byte) int {
	s := scan{data: data, open: len(data)}
	s.run(len(data))
	s.unfinishedURL()
	return s.open
}

func (s *scan) run(limit int) {
	s.triggered(limit)
	s.userinfo(limit)
	keys := len(s.found)
	s.privateKeys(limit)
	s.keyLines(limit, s.found[keys:])
}

func (s *scan) add(start, end int, kind Kind, likely bool) {
	if start < end {
		s.found = append(s.found, Finding{Start: start, End: end, Kind: kind, Likely: likely})
	}
}

// runsTo notes that the value at start was read up to end.
func (s *scan) runsTo(start, end int) {
	if end == len(s.data) {
		s.open = min(s.open, start)
	}
}
