package receipt

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A Timeline is a run's receipt, and its calls to all hosts in one order.
type Timeline struct {
	Receipt
	dir     string
	pending []Call
}

// ReadTimeline is [Read] for a reader that pages through the calls.
func ReadTimeline(dir string) (Timeline, error) {
	dir = locate(dir)
	receipt, begun, err := survey(dir)
	return Timeline{receipt, dir, begun.unfinished()}, err
}

// A Filter picks calls. The zero value picks all.
type Filter struct {
	// Host is the id of one host.
	Host string
	// Text must stand in the tool, command, path, detail or intent, in any letter case.
	Text string
	// Before picks the calls whose Seq is lower.
	Before int64
}

func (f Filter) reaches(seq int64) bool { return f.Before == 0 || seq < f.Before }

func (f Filter) finds(call Call) bool {
	fields := strings.Join([]string{call.Tool, call.Command, call.Path, call.Detail, call.Intent}, "\x00")
	return strings.Contains(strings.ToLower(fields), strings.ToLower(f.Text))
}

// clue returns a part of Text that JSON leaves as it is, so that most lines need no parsing.
func (f Filter) clue() []byte {
	parts := strings.FieldsFunc(strings.ToLower(f.Text), func(r rune) bool {
		return !unicode.IsPrint(r) || strings.ContainsRune(`"\<>&`, r)
	})
	return []byte(slices.MaxFunc(append(parts, ""), func(a, b string) int { return len(a) - len(b) }))
}

// A place is where a call is.
type place struct {
	seq     int64
	log     *os.File
	offset  int64
	size    int
	pending *Call // in place of a line
}

// Newest streams the calls that filter picks, the last to begin first. Those that have not
// ended are among them, as [Unfinished]. It parses only as far as it is read, and takes
// about 50 bytes of memory for each call of the run.
func (t Timeline) Newest(filter Filter) iter.Seq2[Call, error] {
	return func(yield func(Call, error) bool) {
		var places []place
		for _, id := range t.logIDs() {
			if filter.Host != "" && filter.Host != id {
				continue
			}
			log, err := os.Open(filepath.Join(t.dir, logName(id)))
			if err == nil {
				defer log.Close()
				places, err = filter.appendPlaces(places, log)
			}
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				yield(Call{}, unreadable(err))
				return
			}
		}
		for _, place := range t.inOrder(places, filter) {
			call, err := place.read()
			if err != nil {
				yield(Call{}, unreadable(err))
				return
			}
			if filter.finds(call) && !yield(call, nil) {
				return
			}
		}
	}
}

func (f Filter) appendPlaces(places []place, log *os.File) ([]place, error) {
	clue := f.clue()
	err := scanCalls(log, func(seq, offset int64, line []byte) {
		if f.reaches(seq) && (len(clue) == 0 || bytes.Contains(bytes.ToLower(line), clue)) {
			places = append(places, place{seq: seq, log: log, offset: offset, size: len(line)})
		}
	})
	return places, err
}

// inOrder adds the pending calls, but for those that have been logged since, and sorts all.
func (t Timeline) inOrder(places []place, filter Filter) []place {
	for _, call := range t.pending {
		if filter.reaches(call.Seq) && cmp.Or(filter.Host, call.Host) == call.Host &&
			!slices.ContainsFunc(places, func(p place) bool { return p.seq == call.Seq }) {
			places = append(places, place{seq: call.Seq, pending: &call})
		}
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Compare(b.seq, a.seq) })
	return places
}

func (p place) read() (call Call, err error) {
	if p.pending != nil {
		return *p.pending, nil
	}
	line := make([]byte, p.size)
	if _, err = p.log.ReadAt(line, p.offset); err == nil {
		err = json.Unmarshal(line, &call)
	}
	return call, err
}

// scanCalls shows each whole line of a call log to see, which must not keep it. Where a
// line starts with its Seq, as a [Recorder] writes it, the rest is not parsed.
func scanCalls(log *os.File, see func(seq, offset int64, line []byte)) error {
	lines := bufio.NewScanner(log)
	lines.Buffer(make([]byte, 64<<10), math.MaxInt)
	lines.Split(func(data []byte, _ bool) (int, []byte, error) {
		if end := bytes.IndexByte(data, '\n') + 1; end > 0 {
			return end, data[:end], nil
		}
		return 0, nil, nil
	})
	for number, offset := 1, int64(0); lines.Scan(); number++ {
		line := lines.Bytes()
		first, _, _ := bytes.Cut(line, []byte(","))
		seq, err := strconv.ParseInt(string(bytes.TrimPrefix(first, []byte(`{"seq":`))), 10, 64)
		if err != nil {
			var call Call
			if err := json.Unmarshal(line, &call); err != nil {
				return fmt.Errorf("%s, line %d: %w", log.Name(), number, err)
			}
			seq = call.Seq
		}
		see(seq, offset, line)
		offset += int64(len(line))
	}
	return lines.Err()
}
