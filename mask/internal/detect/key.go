package detect

import (
	"bytes"
	"slices"
)

const (
	keyLabel = "PRIVATE KEY"
	rarest   = len("PRI") // a search stops at each byte like its first
	dashes   = "-----"
	// minKeyLine is the fewest digits of a line that is not a key's last.
	minKeyLine = 20
	// maxMargin is the most bytes between two lines' digits: an indent, quotes, a
	// line's number, the name that grep adds, or a header.
	maxMargin = 200
	// openSSHLine is the digits in a line of ssh-keygen's. Other programs wrap at 64 or 76.
	openSSHLine = 70
)

var (
	base64Byte   = classOf(alphanum + "+/=")
	afterKeyLine = classOf(`\"'`)
)

// privateKeys finds the digits of each PEM or PGP private key, also where head or
// tail has left only one of its two marks.
func (s *scan) privateKeys(limit int) {
	data, closed := s.data, -1
	for at, last := 0, min(len(data), limit+Reach); ; {
		i := bytes.Index(data[at:last], []byte(keyLabel[rarest:]))
		if i < 0 {
			return
		}
		label := at + i - rarest
		from := max(min(at, label), label-32)
		if at = label + len(keyLabel); label < 0 || !hasPrefix(data[label:], keyLabel) {
			continue
		}
		opening := bytes.LastIndex(data[from:label], []byte(dashes))
		closing := bytes.Index(data[at:min(len(data), at+len(" BLOCK"+dashes))], []byte(dashes))
		switch mark := from + opening; {
		case opening < 0 || closing < 0:
		case hasPrefix(data[mark:], dashes+"BEGIN ") && label < limit:
			closed = s.keyAfter(at + closing + len(dashes))
		case hasPrefix(data[mark:], dashes+"END ") && mark != closed:
			s.keyBefore(mark)
		}
	}
}

// keyAfter reads the key that follows data[:at], and returns where it stopped.
func (s *scan) keyAfter(at int) int {
	data := s.data[:min(len(s.data), at+maxValue)]
	start, end := -1, at
	for afterFullLine := false; ; {
		from, to := nextDigits(data[:min(len(data), end+maxMargin)], at)
		if at = from; from == to {
			break
		}
		at = base64Byte.after(data, from, maxValue)
		breaks := bytes.Count(data[end:from], []byte("\n"))
		if start >= 0 && breaks > 1 {
			break
		}
		direct := whiteSpace.all(data[end:from]) // otherwise a long name in a program may follow the mark
		switch full := at-from >= minKeyLine; {
		case start < 0 && (at-from >= 2*minKeyLine || direct && (full || at == len(data))):
			start, end, afterFullLine = from, at, true
		case start >= 0 && (full || afterFullLine && endsKeyLine(data, at)):
			end, afterFullLine = at, full
		}
	}
	if start >= 0 {
		s.add(start, end, PrivateKey, true)
		s.runsTo(start, whiteSpace.after(data, end, maxMargin))
	}
	return at
}

// endsKeyLine reports whether the digits that end at data[at] are the last on their
// line, as a line's number is not.
func endsKeyLine(data []byte, at int) bool {
	return endsLine(data, at) || hasPrefix(data[at:], " "+dashes) || afterKeyLine[data[at]]
}

// nextDigits returns the next run of base64 digits. It is empty at a PEM mark and at
// the end.
func nextDigits(data []byte, at int) (start, end int) {
	for ; at < len(data) && !base64Byte[data[at]] && !hasPrefix(data[at:], dashes); at++ {
		if hasPrefix(data[at:], `\n`) || hasPrefix(data[at:], `\r`) {
			at++
		} else {
			at = max(at, skipColour(data, at)-1)
		}
	}
	return at, base64Byte.after(data, at, len(data))
}

// keyBefore reads the lines of digits above the END mark at data[mark].
func (s *scan) keyBefore(mark int) {
	data, floor := s.data, max(0, mark-maxValue)
	end := whiteSpace.before(data, mark, maxMargin)
	start := base64Byte.before(data, end, end-floor)
	for start < end {
		lineEnd := whiteSpace.before(data, start, min(maxMargin, start-floor))
		line := base64Byte.before(data, lineEnd, lineEnd-floor)
		if line == lineEnd || lineEnd-line < minKeyLine && line > 0 {
			break
		}
		start = line
	}
	s.add(start, end, PrivateKey, end-start >= minKeyLine)
}

// keyLines finds the lines of an OpenSSH key that sed or grep shows with neither mark,
// outside the keys that are known.
func (s *scan) keyLines(limit int, known []Finding) {
	data := s.data
	for at, last := 0, min(len(data)-sampled, limit+openSSHLine); at <= last; at += openSSHLine - sampled {
		if !allDigits((*[sampled]byte)(data[at:])) {
			continue
		}
		start, end := base64Byte.before(data, at, openSSHLine), base64Byte.after(data, at, maxValue)
		at = max(at, end-openSSHLine+sampled)
		isLine := end-start == openSSHLine && (end == len(data) || lineBreak[data[end]])
		line := bytes.TrimRight(data[start:end], "=")
		if isLine && !contains(line, "=") && lower.some(line) && upper.some(line) && isNoName(line) &&
			!slices.ContainsFunc(known, func(key Finding) bool { return key.Start <= start && end <= key.End }) {
			s.add(start, end, PrivateKey, true)
		}
	}
}

// isNoName tells a key's line from a long name. By chance one in some hundred is not
// scrambled, but it still has more capitals than words have.
func isNoName(line []byte) bool {
	capitals := 0
	for _, b := range line {
		if upper[b] {
			capitals++
		}
	}
	return isScrambled(line) || capitals*4 > len(line)
}

// sampled is how many bytes in a row keyLines tries, at steps that miss no line.
const sampled = 8

// allDigits has no branch, which ordinary text would make the processor guess wrong.
func allDigits(b *[sampled]byte) bool {
	is := func(i int) (bit uint8) {
		if base64Byte[b[i]] {
			bit = 1
		}
		return bit
	}
	return is(0)&is(1)&is(2)&is(3)&is(4)&is(5)&is(6)&is(7) != 0
}
