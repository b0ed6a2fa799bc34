package tools

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	sudoPasswordKey = "sudo-password"
	keyNames        = "enter tab escape backspace space up down left right home end page-up page-down delete " +
		"insert shift-tab f1..f12 ctrl-X alt-X, or one character"
)

// namedKeys holds what an xterm sends, by names without hyphens.
var namedKeys = map[string]string{
	"enter": "\r", "tab": "\t", "shifttab": "\x1b[Z", "escape": "\x1b", "backspace": "\x7f", "space": " ",
	"insert": "\x1b[2~", "delete": "\x1b[3~", "pageup": "\x1b[5~", "pagedown": "\x1b[6~",
	"f1": "\x1bOP", "f2": "\x1bOQ", "f3": "\x1bOR", "f4": "\x1bOS", "f5": "\x1b[15~", "f6": "\x1b[17~",
	"f7": "\x1b[18~", "f8": "\x1b[19~", "f9": "\x1b[20~", "f10": "\x1b[21~", "f11": "\x1b[23~", "f12": "\x1b[24~",
}

// cursorKeys end in these letters. What comes before is the program's choice.
var cursorKeys = map[string]string{"up": "A", "down": "B", "right": "C", "left": "D", "home": "H", "end": "F"}

// keystroke returns what a key sends, or "" if there is no such key. Case, and a
// hyphen between two words, make no difference.
func keystroke(key string, applicationKeys bool) string {
	if isCharacter(key) {
		return key
	}
	if char, ok := strings.CutPrefix(key, "alt-"); ok && isCharacter(char) {
		return "\x1b" + char
	}
	char, ok := strings.CutPrefix(strings.ToUpper(key), "CTRL-")
	if ok && len(char) == 1 && '@' <= char[0] && char[0] <= '_' {
		return string(rune(char[0] - '@'))
	}
	name := strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(key))
	switch letter, ok := cursorKeys[name]; {
	case ok && applicationKeys:
		return "\x1bO" + letter
	case ok:
		return "\x1b[" + letter
	}
	return namedKeys[name]
}

func isCharacter(key string) bool {
	r, size := utf8.DecodeRuneInString(key)
	return size == len(key) && r != utf8.RuneError && unicode.IsPrint(r)
}

func keystrokes(keys []string, applicationKeys bool) string {
	var strokes strings.Builder
	for _, key := range keys {
		strokes.WriteString(keystroke(key, applicationKeys))
	}
	return strokes.String()
}
