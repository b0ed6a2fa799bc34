package mask

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/hostlink-sdk/hostlink/mask/internal/detect"
	"github.com/hostlink-sdk/hostlink/mask/internal/keylines"
	"github.com/hostlink-sdk/hostlink/mask/internal/needle"
)

// foundNeedles returns the texts by which a found secret is known elsewhere.
func foundNeedles(secret Secret, kind detect.Kind) (needles []needle.Needle) {
	value := secret.Reveal()
	if kind == detect.PrivateKey {
		for _, line := range secretLines(value) {
			if len(line) >= 16 && len(line) <= maxOutline {
				needles = append(needles, needle.Needle{Text: line, Base64: true, Outline: true})
			}
		}
		return needles
	}
	if !isStrong(secret) || len(value) > maxOutline {
		return nil
	}
	// What a URL holds is escaped, and other text is not. To cut a line at "=" or ":"
	// leaves base64 without its padding or its label.
	unescaped, _ := url.PathUnescape(value) // "" if it is not escaped
	bare := strings.TrimRight(strings.TrimPrefix(value, "base64:"), "=")
	for _, text := range slices.Compact([]string{unescaped, value, bare}) {
		if isStrong(NewSecret("", text)) {
			needles = append(needles, needle.Needle{Text: text, Outline: len(value) > maxNeedle})
		}
	}
	return needles
}

var (
	keyEscapes = strings.NewReplacer(`\\n`, " ", `\\r`, " ", `\n`, " ", `\r`, " ", `\/`, "/")
	base64Line = regexp.MustCompile(`^[A-Za-z0-9+/=]+$`)
	colour     = regexp.MustCompile(`\x1b\[[0-9;:]*[mK]`)
	longDigits = regexp.MustCompile(`[A-Za-z0-9/][A-Za-z0-9+/]{39,}`) // less the + of a diff
)

// linesOfKey splits what stands between a key's marks.
func linesOfKey(body string) []string { return strings.Fields(keyEscapes.Replace(body)) }

// secretLines returns the lines of a key that give it away.
func secretLines(body string) (lines []string) {
	if isGarbled(body) {
		return longDigits.FindAllString(colour.ReplaceAllString(keyEscapes.Replace(body), ""), -1)
	}
	text := "-----BEGIN PRIVATE KEY-----\n" + strings.Join(linesOfKey(body), "\n") + "\n-----END PRIVATE KEY-----"
	for _, key := range keylines.Parse(text) {
		lines = append(lines, key.Secret...)
	}
	return lines
}

// isGarbled reports whether more than white space stands between a key's lines. A line's
// number and the + of a diff are base64 too, and show by the lines' lengths.
func isGarbled(body string) bool {
	lines := linesOfKey(body)
	for i, line := range lines {
		isChecksum := line[0] == '=' // of PGP
		inDiff := line[0] == '+' && (len(line) == 1+64 || len(line) == 1+70)
		if inDiff || !base64Line.MatchString(line) || i > 0 && len(line) > len(lines[i-1]) && !isChecksum {
			return true
		}
	}
	return false
}

// isStrong reports whether a found value is unlike any word or name, so that to
// mask it everywhere damages nothing.
func isStrong(secret Secret) bool {
	value := secret.Reveal()
	has := func(is func(rune) bool) bool { return strings.ContainsFunc(value, is) }
	return len(value) >= 8 && !secret.Weak() && (has(unicode.IsDigit) && has(unicode.IsLetter) ||
		len(value) >= 12 && has(unicode.IsUpper) && has(unicode.IsLower) || len(value) >= 20)
}
