package detect

import "bytes"

// A joint is what ties a value to its name.
type joint uint8

const (
	none     joint = iota
	tight          // NAME=value
	equals         // name = value
	colon          // name: value
	space          // name value
	argument       // name => 'value', and others after which only quoted text is no code
	element        // <name>value</name>
	listed         // "--name", "value", or the same as two items in YAML
)

// longValue is the length from which a value is not searched again for names.
const longValue = 256

// named reads the name around data[at], and its value.
func (s *scan) named(at int) {
	if at < s.namedEnd {
		return
	}
	data := s.data
	end := nameByte.after(data, at, maxName)
	s.namedEnd = end
	if !beforeValue.at(data, end) {
		return
	}
	start := nameByte.before(data, at, maxName)
	if start > 0 && start < at && data[start-1] == '\\' { // the n of \n
		start++
	}
	j, from := readJoint(data, name{start: start, end: end})
	if j == none || j == space && isProseAfter(data, start, from) {
		return
	}
	n := readName(data, start, end)
	if n.strength == noSecret {
		return
	}
	v := s.readValue(n, j, from)
	likely := v.likely(data, n, j)
	if s.add(v.start, v.end, n.kind, likely); likely || v.read-from > longValue {
		s.namedEnd = v.read
	}
}

// isProseAfter is a quick way past sentences: it reports whether the name at
// data[start:], which is no option, has a plain word at data[at:] and more after it.
func isProseAfter(data []byte, start, at int) bool {
	end := lower.after(data, at, 20)
	return data[start] != '-' && blank.at(data, end) && wordByte.at(data, end+1) && data[end+1] != '#'
}

var beforeValue = classOf("=: \t\"'\\>]\x1b\r\n")

// readJoint returns what follows n, and where the value starts.
func readJoint(data []byte, n name) (joint, int) {
	at, quoted := skipClosingQuote(data, n.end)
	if hasPrefix(data[at:], "]") {
		at++
	}
	next := skipBlanks(data, at)
	rest, before := data[next:], data[max(0, n.start-16):n.start]
	switch {
	case hasPrefix(rest, "=>"), hasPrefix(rest, ":="):
		return argument, skipBlanks(data, next+2)
	case hasPrefix(rest, "=="), hasPrefix(rest, "::"), hasPrefix(rest, "://"):
		return none, 0
	case hasPrefix(rest, "="):
		if value := skipBlanks(data, next+1); blank.some(data[at:value]) {
			return equals, value
		}
		return tight, skipColour(data, next+1)
	case hasPrefix(rest, ":-") && hasSuffix(before, "${"): // a default in a shell or in Compose
		return tight, next + 2
	case hasPrefix(rest, ":") && isRecord(rest):
		return none, 0
	case hasPrefix(rest, ":") && !hasSuffix(before, "/") && !hasSuffix(before, "${"):
		return colon, skipBlockMark(data, skipBlanks(data, next+1))
	case hasPrefix(rest, ">") && (hasSuffix(before, "<") || hasSuffix(before, `name="`) || hasSuffix(before, `key="`)):
		return element, next + 1
	case hasPrefix(rest, ",") && quoted && contains(before, "define"): // in PHP
		return argument, skipBlanks(data, next+1)
	}
	if item := nextItem(data, next); item > next && isFlag(data, n) {
		return listed, item
	}
	if j, value := readValueField(data, next); j != none {
		return j, value
	}
	if !quoted && blank.some(data[at:next]) {
		return space, next
	}
	return none, 0
}

// nextItem returns where a list goes on after an item that ends at data[at], or else at.
func nextItem(data []byte, at int) int {
	switch item := betweenFields.after(data, at, 64); {
	case hasPrefix(data[at:], ",") && quote.at(data, item):
		return item
	case lineBreak.at(data, at) && hasPrefix(data[item:], "- "):
		return skipBlanks(data, item+1)
	}
	return at
}

// isRecord reports whether rest goes on as a line of /etc/passwd or /etc/shadow does.
func isRecord(rest []byte) bool {
	return bytes.Count(rest[:unquotedByte.after(rest, 0, longValue)], []byte(":")) >= 4
}

func skipClosingQuote(data []byte, at int) (_ int, quoted bool) {
	at = skipColour(data, at)
	if hasPrefix(data[at:], `\"`) {
		return at + 2, true
	}
	if quote.at(data, at) {
		return at + 1, true
	}
	return at, false
}

var whiteSpace = classOf(" \t\r\n")

// skipBlockMark passes what puts a YAML value on the next line.
func skipBlockMark(data []byte, at int) int {
	for _, mark := range []string{"|-", ">-", "|", ">"} {
		if hasPrefix(data[at:], mark) && lineBreak.at(data, at+len(mark)) {
			return whiteSpace.after(data, at+len(mark), 64)
		}
	}
	return at
}

var betweenFields = classOf(", \t\r\n")

// readValueField is for a name that is itself a field's value, with a field called
// value after it, as in Kubernetes, in JSON for containers, and in XML.
func readValueField(data []byte, at int) (joint, int) {
	at = betweenFields.after(data, at, 64)
	for _, field := range []string{"value:", `"value":`, "value="} {
		if hasPrefixFold(data[at:], field) {
			return colon, skipBlanks(data, at+len(field))
		}
	}
	return none, 0
}

// A value is what follows a joint, at data[start:end].
type value struct {
	start, end int
	// read is how far it was read, with any quote or punctuation that ends it.
	read   int
	quoted bool
}

func (s *scan) readValue(n name, j joint, at int) (v value) {
	data := s.data[:min(len(s.data), at+maxValue)]
	switch {
	case j == element:
		v = readUntil(data, at, "</")
	case hasPrefix(data[at:], `\"`):
		v = readUntil(data, at+2, `\"`)
	case hasPrefix(data[at:], `"""`):
		v = readUntil(data, at+3, `"""`)
	case hasPrefix(data[at:], `"`), hasPrefix(data[at:], "'"):
		v = readUntil(data, at+1, string(data[at:at+1]))
	case j == tight && n.shouted && quote.at(data, n.start-1) && !quote.at(data, n.end): // as in Environment="NAME=value"
		v = readUntil(data, at, string(data[n.start-1:n.start]))
	default:
		v = readWord(data, n, j, at)
	}
	if scheme := letter.after(data, v.start, 8); n.kind == Token && inSet(schemes, data[v.start:scheme]) {
		if token := blank.after(data, scheme, 1); token > scheme {
			v.start, v.end = token, schemeToken.after(data, token, maxValue)
			v.read, v.quoted = v.end, true
		}
	}
	if v.start < v.read && !repeatsOneByte(data[v.start:v.read]) { // as the stars at a prompt do
		s.runsTo(v.start, v.read)
	}
	return v
}

// schemes are those of an Authorization header.
var (
	schemes     = wordSet("bearer basic token")
	schemeToken = classOf(alphanum + "._~+/=-:|")
)

// readUntil reads quoted text. Where the line ends first, as cut leaves it, that is
// the end.
func readUntil(data []byte, start int, closing string) value {
	for at := start; ; at++ {
		switch rest := data[at:]; {
		case closing == "'" && hasPrefix(rest, `'\''`):
			at += 3
		case closing == "'" && at > start && hasPrefix(rest, `''`):
			at++
		case hasPrefix(rest, closing):
			return value{start: start, end: at, read: at, quoted: true}
		case len(rest) == 0 || rest[0] < ' ' && rest[0] != escape:
			return value{start: start, end: wordByte.after(data, start, at-start), read: at}
		case rest[0] == '\\' && closing != "</" && wordByte.at(rest, 1):
			at++
		}
	}
}

// readWord reads a value that has no quotes of its own.
func readWord(data []byte, n name, j joint, start int) value {
	end := wordByte.after(data, start, maxValue)
	for next := skipColour(data, end); next > end && wordByte.at(data, next); next = skipColour(data, end) {
		end = wordByte.after(data, next, maxValue)
	}
	v := value{start: start, end: end, read: end}
	if !startsLine(data, n) || hasSuffix(data[:end], ";") && !endsLine(data, end) {
		v.end = start + len(trimToField(data[start:end]))
	} else if j == tight && n.shouted || hasSuffixFold(data[:n.end], "passphrase") {
		v.end = skipPhrase(data, start, end)
		v.read = v.end
	}
	return v
}

var margin = classOf(" \t-+#;!<>|" + decimal)

// startsLine reports whether n is a line's setting, and no part of a longer line.
// The line may be indented, numbered, commented out, in a diff, or from grep.
func startsLine(data []byte, n name) bool {
	before := data[:n.start]
	before = bytes.TrimSuffix(bytes.TrimSuffix(before, []byte("export ")), []byte("Environment="))
	if hasSuffix(before, ":") {
		file := lineBefore(data, len(before), 128)
		return !blank.some(file) && !quote.some(file)
	}
	start := margin.before(data, len(before), 128)
	return start == 0 || lineBreak[data[start-1]] || hasSuffix(data[:start], "\ufeff")
}

// trimToField cuts a word where the next field of a query, of a connection string
// or of the text around it starts.
func trimToField(word []byte) []byte {
	for i, b := range word {
		switch {
		case (b == '&' || b == ';' || b == ',') && startsField(word[i+1:]),
			quote[b] && (!alphanumeric.at(word, i+1) || i == 0),
			b == '\\' && (hasPrefix(word[i:], `\n`) || hasPrefix(word[i:], `\"`)):
			return word[:i]
		}
	}
	return bytes.TrimRight(word, ",;)}]")
}

func startsField(text []byte) bool {
	end := nameByte.after(text, 0, maxName)
	return end >= 2 && hasPrefix(text[end:], "=")
}

var phraseByte = classOf(alphanum + " ")

// skipPhrase returns the line's end if the word at data[start:end] is the first of
// a phrase that runs to there, and otherwise end.
func skipPhrase(data []byte, start, end int) int {
	last := phraseByte.after(data, end, longValue)
	if start == end || !letter.all(data[start:end]) || last < len(data) && !lineBreak[data[last]] {
		return end
	}
	return blank.before(data, last, longValue)
}
