package detect

import (
	"bytes"
	"unicode"
)

// likely reports whether v is a secret, and not code, prose, a path or a setting.
func (v value) likely(data []byte, n name, j joint) bool {
	text := data[v.start:v.end]
	switch {
	case !n.takes(text), isSetting(text), isReference(text), isPath(text), isExample(data, n, text):
		return false
	case j == listed: // and not the next option, or a program's help for this one
		isWord := !blank.some(text) && (v.quoted || endsLine(data, v.end))
		return text[0] != '-' && (isMixed(text) || isWord && !namesSecret(text))
	case v.quoted:
		return v.likelyQuoted(data, n, j)
	case j == argument, j == element, hasPrefix(text, dashes):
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

// takes reports whether text looks enough like a secret for this name.
func (n name) takes(text []byte) bool {
	switch n.strength {
	case ifMixed:
		return isMixed(text)
	case ifRandom:
		return isRandom(text) && (n.shouted || !isIdentifying(text))
	}
	return len(text) > 0
}

// likelyQuoted tells a secret in quotes from a label, a message or a piece of code.
func (v value) likelyQuoted(data []byte, n name, j joint) bool {
	text := data[v.start:v.end]
	switch {
	case contains(text, dashes+"BEGIN"): // a key has a rule of its own
		return false
	case j == space:
		isSetter := n.strength == whatsoever && (n.shouted || isFlag(data, n) || startsLine(data, n))
		return !blank.some(text) && (isSetter || isRandom(text))
	}
	return !isProse(text) && !isExpression(text) || j == tight && n.shouted && startsLine(data, n)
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
	return isMixed(text) || fieldMark.at(data, n.start-1) ||
		v.end == v.read && (startsLine(data, n) || !namesSecret(text))
}

var fieldMark = classOf("?&;")

// likelyAfterSpace tells an option, a directive or .netrc from prose.
func (v value) likelyAfterSpace(data []byte, n name) bool {
	text, before := data[v.start:v.end], lineBefore(data, n.start, 128)
	switch {
	case isFlag(data, n):
		return text[0] != '-' && (isMixed(text) || lower[text[0]] && endsLine(data, v.end))
	case n.shouted && contains(data[n.start:n.end], "_") && !blank.all(before): // as in SetEnv NAME value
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
