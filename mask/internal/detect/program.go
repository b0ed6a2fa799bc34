package detect

import "bytes"

// programTriggers are for the programs that mark a password by its place alone.
func programTriggers() []trigger {
	return []trigger{
		{"identified by ", (*scan).identifiedBy},
		{"mysql", optionRule(" -p")}, {"mariadb", optionRule(" -p")}, {"sshpass", optionRule(" -p ")},
		{"redis-cli", optionRule(" -a ")}, {"curl ", optionRule(" -u ")},
		{":5432:", (*scan).pgpass},
	}
}

func (s *scan) identifiedBy(at int) {
	if at += len("identified by "); hasPrefix(s.data[at:], "'") {
		s.operand(at)
	}
}

// optionRule returns the rule for a program whose option takes a password.
func optionRule(option string) func(*scan, int) {
	return func(s *scan, at int) {
		if !blank.at(s.data, letter.after(s.data, at, 16)) && !hasPrefix(s.data[at:], "redis-cli ") {
			return
		}
		line := s.data[at:min(len(s.data), at+Context/2)]
		i := bytes.Index(line, []byte(option))
		if i < 0 || bytes.ContainsAny(line[:i], "\n|;&") {
			return
		}
		at += i + len(option)
		if option == " -u " { // user:password
			at = userByte.after(s.data, quote.after(s.data, at, 1), maxName)
			if hasPrefix(s.data[at:], ":") {
				s.word(at + 1)
			}
		} else if !s.operand(at) {
			s.word(at)
		}
	}
}

// operand takes the quoted text at data[at:] for a password, if there is any.
func (s *scan) operand(at int) bool {
	if !quote.at(s.data, at) {
		return false
	}
	v := readUntil(s.data[:min(len(s.data), at+longValue)], at+1, string(s.data[at:at+1]))
	s.password(v.start, v.end)
	return true
}

var unquotedByte = wordClass("\"'`")

func (s *scan) word(at int) { s.password(at, unquotedByte.after(s.data, at, longValue)) }

func (s *scan) password(start, end int) {
	if text := s.data[start:end]; len(text) > 0 {
		s.runsTo(start, end)
		s.add(start, end, Password, !isSetting(text) && !isReference(text) && (isMixed(text) || !namesSecret(text)))
	}
}

var fieldByte = wordClass(":")

// pgpass reads a line of ~/.pgpass: host:5432:database:user:password.
func (s *scan) pgpass(at int) {
	if host := fieldByte.before(s.data, at, 128); host > 0 && !lineBreak[s.data[host-1]] {
		return
	}
	at += len(":5432:")
	for range 2 {
		end := fieldByte.after(s.data, at, maxName)
		if end == at || digit.all(s.data[at:end]) || !hasPrefix(s.data[end:], ":") {
			return
		}
		at = end + 1
	}
	if end := wordByte.after(s.data, at, longValue); endsLine(s.data, end) {
		s.password(at, end)
	}
}
