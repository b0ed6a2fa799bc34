package detect

import (
	"bytes"
	"strings"
)

// What a value looks like, whatever stands around it.

// settings are the values that switch something, and the names of types.
var settings = wordSet(`yes no true false on off none null nil undefined empty unset required optional requisite
	sufficient enabled disabled auto always never ask prompt files compat x 0 1 -1 ~ * ! !! - -- n/a redacted hidden
	string str uint8 uint16 int bool boolean bytes text any unknown object varchar char
	md5 scram-sha-256 include same-origin omit`)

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
		callee, _, called := bytes.Cut(word, []byte("("))
		isCall := called && last == ')' && nameByte.all(callee)
		isMember := !isScrambled(word) && (!digit.some(word) || !alphanumeric[last] || isCamelCase(rest[1:]))
		return end > 0 && (isCall || isMember)
	}
	return len(bytes.Trim(rest, ",;):")) == 0 && (!digit.some(word) || isCamelCase(name[:end]))
}

func isCamelCase(text []byte) bool {
	return identifier.all(text) && upper.some(text) && !isScrambled(text) && !digit.at(text, len(text)-1)
}

// isExpression reports whether the quotes around text end and begin two strings of a program,
// as in "password=" + given + "&".
func isExpression(text []byte) bool {
	mirrored := text[0] == text[len(text)-1]
	return strings.IndexByte(" +,);", text[0]) >= 0 && !isScrambled(text) &&
		(blank.some(text) || len(text) < 8 || mirrored)
}

// isProse reports whether quoted text is a label or a message.
func isProse(text []byte) bool {
	isLabel := namesSecret(text) && !lower.all(text)
	isSentence := blank.some(text) && (!lower[text[0]] || hasSuffix(text, "."))
	return !isMixed(text) && (isLabel || isSentence)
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
	isUUID := len(text) == 36 && text[8] == '-' && uuidByte.all(text)
	return isUUID || hasPrefix(text, "ssh-") || hasPrefixFold(text, "sha256:")
}

func repeatsOneByte(text []byte) bool {
	return len(text) > 0 && strings.IndexByte("*xX.", text[0]) >= 0 && len(bytes.Trim(text, string(text[:1]))) == 0
}
