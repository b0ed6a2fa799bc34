package mask

import (
	"bytes"
	"encoding/json"
	"html"
	"net/url"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/mask/internal/detect"
)

// wellKnown are the passwords that images and devices come with, and the first few
// that anyone would try.
const wellKnown = `raspberry password passwort passw0rd password1 password123 changeme changeit default secret
	administrator admin123 admin1234 root123 ubuntu debian centos fedora alpine vagrant docker oracle postgres
	mariadb redhat dietpi orangepi odroid temppwd nvidia openwrt libreelec openelec volumio pfsense opnsense
	calvin public private system manager server support service welcome letmein qwerty abc123 example testing
	test123 000000 111111 123456 1234567 12345678 123456789 1234567890`

// Weak reports whether the value is too common to mask everywhere: it is not
// [Secret.Maskable], is a well-known default such as "raspberry", or is part of one
// of the names, such as an account's. Letter case does not count. To mask such a
// value in every path and address would damage them, and give it away.
func (s Secret) Weak(names ...string) bool {
	value := strings.ToLower(s.Reveal())
	for known := range strings.FieldsSeq(wellKnown) {
		if value == known {
			return true
		}
	}
	return !s.Maskable() || slices.ContainsFunc(names, func(name string) bool {
		return strings.Contains(strings.ToLower(name), value)
	})
}

// NewForSignIn is [New] for passwords that a person chose: one that is
// [Secret.Weak] beside the names is masked as by [Masker.WithWeak].
func NewForSignIn(names []string, secrets ...Secret) *Masker {
	var strong, weak []Secret
	for _, secret := range secrets {
		if secret.Weak(names...) {
			weak = append(weak, secret)
		} else {
			strong = append(strong, secret)
		}
	}
	return New(strong...).WithWeak(weak...)
}

// A weakForm is one spelling of a weak secret.
type weakForm struct {
	text Secret
	id   int
}

// WithWeak returns a masker that also replaces these secrets, of any length, but
// only where one stands as a secret's value: after "PASSWORD=", in "user:...@host",
// and in the other places where a [Finder] looks.
func (m *Masker) WithWeak(secrets ...Secret) *Masker {
	with := *m
	with.placeholders, with.weak = slices.Clone(m.placeholders), slices.Clone(m.weak)
	for _, secret := range secrets {
		value := secret.Reveal()
		if value == "" {
			continue
		}
		quoted, _ := json.Marshal(value) // any string can be
		id := with.idOf(secret)
		inJSON := string(quoted[1 : len(quoted)-1])
		for _, form := range []string{value, url.QueryEscape(value), html.EscapeString(value), inJSON} {
			with.weak = append(with.weak, weakForm{NewSecret("", form), id})
		}
	}
	return &with
}

// weakAt returns the end and the ID of the weak secret that is f's whole value. It
// may reach past f, which ends at a space or a comma that the secret can hold.
func (m *Masker) weakAt(data []byte, f detect.Finding) (end, id int, ok bool) {
	for _, form := range m.weak {
		text := form.text.Reveal()
		if end := f.Start + len(text); end >= f.End && bytes.HasPrefix(data[f.Start:], []byte(text)) {
			return end, form.id, true
		}
	}
	return 0, 0, false
}
