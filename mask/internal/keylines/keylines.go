// Package keylines tells which parts of a private key file give the key away.
//
// The other parts are the same in every key of the type, or belong to the public
// key, and turn up in output that holds no secret.
package keylines

import (
	"bytes"
	"encoding/base64"
	"encoding/pem"
	"strings"
)

// minOwnBytes is how much of a line must be the key's own before the line
// can be told from one of another key.
const minOwnBytes = 4

// A Key is the base64 between one pair of BEGIN and END lines, without padding.
type Key struct {
	// Body is all of it, on one line.
	Body string
	// Secret are the lines that hold private material.
	Secret []string
	// Numbers are the private numbers, big-endian. A locked key shows none.
	Numbers [][]byte
	// Converted are the private parts of the lines that the key would have if it
	// were saved anew, in any format, with no passphrase.
	Converted []string
}

// Parse returns the private keys in text: OpenSSH, PKCS #1, SEC 1, DSA and
// PKCS #8, encrypted or not. In any other kind, every line counts as secret.
func Parse(text string) []Key {
	var (
		keys  []Key
		lines []string
		label string // empty outside a key
	)
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		switch _, begun, _ := strings.Cut(line, "-----BEGIN "); {
		case strings.Contains(begun, "PRIVATE KEY"):
			label, lines = strings.TrimRight(begun, "-"), nil
		case label != "" && strings.HasPrefix(line, "-----END "):
			if key, ok := fromLines(label, lines); ok {
				keys = append(keys, key)
			}
			label = ""
		case label != "" && !strings.Contains(line, ":"):
			lines = append(lines, strings.TrimRight(strings.ReplaceAll(line, "\r", ""), "="))
		}
	}
	return keys
}

func fromLines(label string, lines []string) (Key, bool) {
	key := Key{Body: strings.Join(lines, "")}
	raw, err := base64.RawStdEncoding.DecodeString(key.Body)
	if err != nil {
		return Key{}, false
	}
	key.Numbers, key.Converted = convert(&pem.Block{Type: label, Bytes: raw})
	private, public := layout(raw)
	// private is a part of raw, so their capacities give its place.
	from := cap(raw) - cap(private)
	to := from + len(private)
	digits := 0
	for _, line := range lines {
		start, end := (digits*6+7)/8, (digits+len(line))*6/8
		digits += len(line)
		if min(end, to)-max(start, from) >= minOwnBytes && !bytes.Contains(public, raw[start:end]) {
			key.Secret = append(key.Secret, line)
		}
	}
	return key, len(key.Secret) > 0
}
