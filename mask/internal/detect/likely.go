package detect

import (
	"bytes"
	"strings"
	"unicode"
)

// likely reports whether v is a secret, and not code, prose, a path or a setting.
func (v value) likely(data []byte, n name, j joint) bool {
	text := data[v.start:v.end]
	if len(text) == 0 || n.strength == ifMixed && !isMixed(text) ||
		n.strength == ifRandom && (!isRandom(text) || isIdentifying(text) && !n.shouted) {
		return false
	}
	if isSetting(text) || isReference(text) || isPath(text) || contains(text, "-----BEGIN") {
		return false
	}
	switch {
	case isExample(data, n, text):
		return false
	case v.quoted && j == space:
		return isRandom(text) && !blank.some(text) ||
			n.strength == whatsoever && (n.shouted || isFlag(data, n) || startsLine(data, n)) && !blank.some(text)
	case v.quoted:
		return !isProse(text) && !isExpression(text) || j == tight && n.shouted && startsLine(data, n)
	case j == argument || j == element:
		return false
	case j == tight && n.shouted:
		return true
	case isCode(data[v.start:v.read]) || j != tight && isOperand(data[v.start:v.read]):
		return false
	case j == tight:
		return v.likelyField(data, n)
	case j == space:
		return v.likelyAfterSpace(data, n)
	case !startsLine(data, n):
		return isMixed(text) && (endsLine(data, v.read) || isRandom(text))
	}
	return (endsLine(data, v.end) || isRandom(text)) && (isMixed(text) || j == colon || !isVariable(data, n, text))
}

// isExample reports whether text is a word such as "secret" in a comment, or such as
// "PASSWORD" in a program's help.
func isExample(data []byte, n name, text []byte) bool {
	inComment := hasPrefix(bytes.TrimLeft(lineBefore(data, n.start, 128), " \t"), "#")
	return (inComment || isFlag(data, n) && upper.all(text)) && letter.all(text) && namesSecret(text)
}

// likelyField tells name=value in a file, a log or a query from a named argument.
func (v value) likelyField(data []byte, n name) bool {
	text := data[v.start:v.end]
	return isMixed(text) || fieldMark.at(data, n.start-1) || v.end == v.read && (startsLine(data, n) || !namesSecret(text))
}

var fieldMark = classOf("?&;")

// likelyAfterSpace tells an option, a directive or .netrc from prose.
func (v value) likelyAfterSpace(data []byte, n name) bool {
	text, before := data[v.start:v.end], lineBefore(data, n.start, 128)
	switch {
	case isFlag(data, n):
		return text[0] != '-' && (isMixed(text) || lower[text[0]] && endsLine(data, v.end))
	case n.shouted && contains(data[n.start:n.end], "_") && len(before) > 0 && !blank.all(before): // as in SetEnv NAME value
		return isRandom(text) && base64Byte.all(text)
	case blank.all(before):
		return n.strength == whatsoever && endsLine(data, v.end) &&
			(isMixed(text) || lower[data[n.start]] && (len(before) == 0 && !hasSuffix(text, ".") || digit.some(text)))
	}
	return contains(before, "machine ") && contains(before, "login ")
}

func isFlag(data []byte, n name) bool { return hasPrefix(data[n.start:], "--") }

// isVariable tells "password = given" in a program from "password = tiger" in a file.
func isVariable(data []byte, n name, text []byte) bool {
	return identifier.all(text) && (blank.at(data, n.start-1) || contains(text, "_") || namesSecret(text))
}

// isOperand reports whether an unquoted word is a name in a program, though it has
// digits: one in a list, or one that says itself that it is a key.
func isOperand(word []byte) bool {
	end := nameByte.after(word, 0, maxName)
	return end > 0 && end < len(word) && word[end] == ',' && !alphanumeric.at(word, end+1) && !isRandom(word) ||
		contains(word[:end], "Key") && !isRandom(bytes.Map(dropDigit, word[:end]))
}

func dropDigit(r rune) rune {
	if unicode.IsDigit(r) {
		return -1
	}
	return r
}

// settings are the values that switch something, and the names of types.
var settings = wordSet(`yes no true false on off none null nil undefined empty unset required optional requisite
	sufficient enabled disabled auto always never ask prompt files compat x 0 1 -1 ~ * ! !! - -- n/a redacted hidden
	string str uint8 uint16 int bool boolean bytes text any unknown object varchar char md5 scram-sha-256 include same-origin omit`)

func isSetting(text []byte) bool {
	number := bytes.TrimLeft(text, "-")
	return hasPrefix(number, "0x") && len(number) <= 18 || inSet(settings, bytes.TrimLeft(text, "*")) ||
		repeatsOneByte(text) || len(text) < 3 || !alphanumeric.some(text)
}

var templateMarks = [][2]string{
	{"${", ""}, {"$(", ""}, {"{{", ""}, {"{%", ""}, {"<%", ""}, {"#{", ""}, {"%(", ""}, {"%{", ""}, {"!vault", ""},
	{"!secret", ""}, {"!Ref", ""}, {"ENC[", ""}, {"`", "`"}, {"<", ">"}, {"{", "}"}, {"[", "]"}, {"(", ")"},
	{"%", "%"}, {"@", "@"}, {"__", "__"}, {"", "..."},
}

// isReference reports whether text stands for a value that is kept elsewhere.
func isReference(text []byte) bool {
	if contains(text, "[masked:") || contains(text, "[secret:") {
		return true
	}
	for _, mark := range templateMarks {
		if hasPrefix(text, mark[0]) && hasSuffix(text, mark[1]) && (len(mark[0]) > 1 || !isRandom(text)) {
			return true
		}
	}
	variable := identifier.after(text, 1, maxName)
	switch text[0] {
	case '$':
		return (variable == len(text) || nameByte.all(text[1:]) || !isMixed(text)) && !isScrambled(text)
	case '%', '\\': // a format's verb
		return variable <= 2 && !isMixed(text) || hasPrefixFold(text, `\u`)
	}
	return contains(text, "${") && contains(text, "}")
}

var pathByte = classOf(alphanum + "/._-~:@")

// isPath also takes a URL, whose password has a rule of its own.
func isPath(text []byte) bool {
	if scheme := alphanumeric.after(text, 0, 16); hasPrefix(text[scheme:], "://") || hasPrefix(text, "file:") {
		return true
	}
	rooted := text[0] == '/' || hasPrefix(text, "./") || hasPrefix(text, "../") || hasPrefix(text, "~/")
	if dot := bytes.LastIndexByte(text, '.'); dot >= 0 && inSet(keyFileTypes, text[dot+1:]) {
		return true
	}
	return rooted && pathByte.all(text) && !isScrambled(text)
}

var keyFileTypes = wordSet("pem key crt pub json txt gpg asc p12 jks yml yaml conf so")

// isCode reports whether an unquoted word is a call, a member or an operand.
func isCode(word []byte) bool {
	if len(word) == 0 {
		return false
	}
	name := bytes.TrimLeft(word, "&*!$@[]:")
	end := identifier.after(name, 0, maxValue)
	if isScrambled(name[:end]) && end >= 8 {
		return false
	}
	rest, last := name[end:], word[len(word)-1]
	switch {
	case len(rest) == 0:
		return len(name) < len(word) && !digit.some(word)
	case quote[rest[0]] && end <= 2: // a string with a prefix, as in Python
		return true
	case rest[0] == '(' || rest[0] == '[' || rest[0] == '{' || rest[0] == '<':
		return strings.IndexByte("()[]{},;>", last) >= 0 || !isScrambled(word)
	case rest[0] == '.' || hasPrefix(rest, "->") || hasPrefix(rest, "::"):
		return end > 0 && last == ')' && contains(word, "(") && nameByte.all(word[:bytes.IndexByte(word, '(')]) ||
			end > 0 && !isScrambled(word) && (!digit.some(word) || !alphanumeric[last] || isCamelCase(rest[1:]))
	}
	return len(bytes.Trim(rest, ",;):")) == 0 && (!digit.some(word) || isCamelCase(name[:end]))
}

func isCamelCase(text []byte) bool {
	return identifier.all(text) && upper.some(text) && !isScrambled(text) && !digit.at(text, len(text)-1)
}

// isExpression reports whether the quotes around text end and begin two strings of a program,
// as in "password=" + given + "&".
func isExpression(text []byte) bool {
	return strings.IndexByte(" +,);", text[0]) >= 0 && !isScrambled(text) && (blank.some(text) || len(text) < 8 || text[0] == text[len(text)-1])
}

// isProse reports whether quoted text is a label or a message.
func isProse(text []byte) bool {
	return !isMixed(text) && (namesSecret(text) && !lower.all(text) || blank.some(text) && (!lower[text[0]] || hasSuffix(text, ".")))
}

func namesSecret(text []byte) bool {
	folded := bytes.ToLower(text)
	return contains(folded, "pass") || contains(folded, "pw") || contains(folded, "secret") || contains(folded, "token")
}

// isMixed reports whether text is more than words: eight characters or more, with
// both letters and digits or scrambled.
func isMixed(text []byte) bool {
	return len(text) >= 8 && (digit.some(text) && letter.some(text) && !blank.some(text) || isScrambled(text))
}

func isRandom(text []byte) bool { return len(text) >= 16 && isScrambled(text) }

// isScrambled reports whether text changes between small letters, capitals and
// digits as often as chance does, and far more often than words and names do.
func isScrambled(text []byte) bool {
	changes, pairs := 0, 0
	for i := 1; i < len(text); i++ {
		a, b := text[i-1], text[i]
		if !alphanumeric[a] || !alphanumeric[b] {
			continue
		}
		pairs++
		startsWord := lower.after(text, i+1, 2) == i+3
		if digit[a] != digit[b] || lower[a] && upper[b] && !startsWord {
			changes++
		}
	}
	return changes >= 3 && changes*9 >= pairs*2
}

var uuidByte = classOf(decimal + "abcdefABCDEF-")

// isIdentifying reports whether text is a UUID, a digest or a public key.
func isIdentifying(text []byte) bool {
	return len(text) == 36 && text[8] == '-' && uuidByte.all(text) || hasPrefix(text, "ssh-") || hasPrefixFold(text, "sha256:")
}

func repeatsOneByte(text []byte) bool {
	return len(text) > 0 && strings.IndexByte("*xX.", text[0]) >= 0 && len(bytes.Trim(text, string(text[:1]))) == 0
}

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// inSet ignores the case of letters.
func inSet(set map[string]bool, word []byte) bool {
	var room [16]byte
	if len(word) > len(room) {
		return false
	}
	for i, b := range word {
		if room[i] = b; upper[b] {
			room[i] |= foldBit
		}
	}
	return set[string(room[:len(word)])]
}
