//go:build linux

package proof_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// piece is how many bytes of a secret, in a row, make a leak. A pause may show
// five, and fewer than eight would now and then occur by chance.
const piece = 8

// An oracle finds pieces of secrets. It shares no code and no method with package
// mask: it boils text down to its letters and digits, which undoes quoting,
// wrapping, colour, dumps and UTF-16 alike, and looks every position up in a table.
type oracle map[[piece]byte][]string

func (o oracle) learn(secret string) {
	for at := 0; at+piece <= len(secret); at++ {
		part := secret[at : at+piece]
		// Whatever precedes a secret, every third piece starts a group of base64.
		digits := inBase64(part)[:piece*4/3]
		spellings := []string{part, fmt.Sprintf("%x", part), inWords(part), digits}
		for skipped := range 3 {
			spellings = append(spellings, inBase64(digits[skipped:])[:len(digits[skipped:])*4/3])
		}
		for _, spelling := range spellings {
			if boiled := boil(spelling); len(boiled) >= piece {
				o[[piece]byte(boiled)] = append(o[[piece]byte(boiled)], string(boiled))
			}
		}
	}
}

var colour = regexp.MustCompile(`(\x1b|\\x1b|\\u001b)\[[0-9;]*[mK]`)

func boil(text string) []byte {
	if strings.Contains(text, "[") {
		text = colour.ReplaceAllString(text, "")
	}
	boiled := make([]byte, 0, len(text))
	for _, b := range []byte(text) {
		if lower := b | ' '; 'a' <= lower && lower <= 'z' || '0' <= b && b <= '9' {
			boiled = append(boiled, lower)
		}
	}
	return boiled
}

// find returns a piece of a secret in text, or "". If text is JSON, it also
// searches what that decodes to.
func (o oracle) find(text string) string {
	for boiled := boil(text); len(boiled) >= piece; boiled = boiled[1:] {
		for _, known := range o[[piece]byte(boiled)] {
			if bytes.HasPrefix(boiled, []byte(known)) {
				return known
			}
		}
	}
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "{") || !strings.Contains(line, `\`) && !strings.Contains(line, "_base64") {
			continue
		}
		for _, decoded := range decodedStrings(line) {
			if found := o.find(decoded); found != "" {
				return found
			}
		}
	}
	return ""
}

func decodedStrings(object string) (texts []string) {
	decoder, previous := json.NewDecoder(strings.NewReader(object)), ""
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		text, _ := token.(string)
		if data, err := base64.StdEncoding.DecodeString(text); err == nil && strings.HasSuffix(previous, "_base64") {
			text = string(data)
		}
		texts, previous = append(texts, text), text
	}
	return texts
}

func TestTheOracleSeesEveryForm(t *testing.T) {
	const secret = `k3Jx9QpLm2 '"$&</\+Zr7TtVb4Nw`
	o := oracle{}
	o.learn(secret)
	for _, f := range forms() {
		for _, lead := range []string{"", "a", "ab"} {
			printed := f.encode(lead + secret)
			assert.NotEmpty(t, o.find(printed), f.name)
			assert.NotEmpty(t, o.find(`{"stdout":`+inJSON(printed)+`}`), f.name)
			assert.NotEmpty(t, o.find(`{"stdout_base64":"`+inBase64("\xff"+printed)+`"}`), f.name)
			assert.Empty(t, o.find(f.encode(lead+secret[:5]+"[masked:x]")), f.name)
		}
	}
}
