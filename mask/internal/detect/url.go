package detect

import "bytes"

const maxUserinfo = 384

var (
	userinfoByte = wordClass("\"`")
	userByte     = classOf(alphanum + "._-%+$@{}")
	hostByte     = classOf(alphanum + "[${")
)

// userinfo finds the password in user:password@host.
func (s *scan) userinfo(limit int) {
	data := s.data
	for at, last := 0, min(len(data), limit+maxUserinfo); at < last; at++ {
		i := bytes.IndexByte(data[at:last], '@')
		if i < 0 {
			return
		}
		start := userinfoByte.before(data, at+i, maxUserinfo)
		// A password may hold an @ of its own, so the host follows the last one.
		at += i
		at += bytes.LastIndexByte(data[at:authorityByte.after(data, at, maxUserinfo)], '@')
		if hostByte.at(data, at+1) || hasPrefix(data[at+1:], "/") {
			s.passwordBefore(start, at)
		}
	}
}

var authorityByte = wordClass("\"'`/,<>\\")

// passwordBefore reads the word at data[start:sign], which an @ follows.
func (s *scan) passwordBefore(start, sign int) {
	data := s.data
	scheme := bytes.LastIndex(data[start:sign], []byte("://"))
	if scheme < 0 {
		// Without a scheme it may as well be an image's tag or a mail address.
		if colon := start + bytes.LastIndexByte(data[start:sign], ':'); colon > start {
			text := data[colon+1 : sign]
			driver := hasPrefix(data[sign:], "@tcp(") || hasPrefix(data[sign:], "@unix(") // Go's MySQL driver
			masked := hasSuffix(data[start:colon], "[masked")                             // the colon is a placeholder's
			s.add(colon+1, sign, Password, driver && len(text) > 0 && !masked && !isSetting(text) && !isReference(text))
		}
		return
	}
	user := start + scheme + len("://")
	colon := userByte.after(data[:sign], user, maxName)
	if text := data[user:sign]; colon == sign && alphanumeric.all(text) && isRandom(text) { // a token in a user's place
		s.add(user, sign, Token, true)
	}
	if data[colon] != ':' || colon+1 == sign {
		return
	}
	text := data[colon+1 : sign]
	port := digit.after(text, 0, 5)
	isPort := port > 0 && port < len(text) && (text[port] == '/' || text[port] == '?' || text[port] == ',')
	_, afterHost, _ := bytes.Cut(text, []byte("@"))
	inPath := contains(afterHost, "/") || isPort
	s.add(colon+1, sign, Password, !inPath && !isSetting(text) && !isReference(text))
}

// unfinishedURL notes a URL at the end of data whose @ may be still to come.
func (s *scan) unfinishedURL() {
	data := s.data
	start := userinfoByte.before(data, len(data), maxUserinfo)
	if scheme := bytes.LastIndex(data[start:], []byte("://")); scheme >= 0 {
		colon := userByte.after(data, start+scheme+len("://"), maxName)
		if rest := data[colon:]; hasPrefix(rest, ":") && !contains(rest, "/") && !digit.all(rest[1:]) {
			s.runsTo(colon+1, len(data))
		}
	}
}
