package mask

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"unicode/utf8"
	"unique"

	"github.com/hostlink-sdk/hostlink/mask/internal/needle"
)

// A Secret is a value that must not be shown, and the name that is shown in its
// place. It prints as its placeholder under fmt, JSON and slog. The zero value is
// no secret.
type Secret struct {
	// Name goes into the placeholder, so it must not itself be secret.
	Name string

	// Where fmt cannot call Format, as in an unexported field, it prints a handle
	// as an address. Unlike a plain pointer, a handle keeps == true to the value.
	value unique.Handle[string]
}

// NewSecret returns value under a name. An empty value means that there is none.
func NewSecret(name, value string) Secret {
	if value == "" {
		return Secret{Name: name}
	}
	return Secret{Name: name, value: unique.Make(value)}
}

// Reveal returns the value, which is the only way to get at it.
func (s Secret) Reveal() string {
	if s.value == (unique.Handle[string]{}) {
		return ""
	}
	return s.value.Value()
}

// Maskable reports whether the value has six characters or more. A shorter one
// occurs by chance in other text, so a [Masker] leaves it alone.
func (s Secret) Maskable() bool { return maskable(s.Reveal()) }

func maskable(text string) bool { return utf8.RuneCountInString(text) >= needle.MinLength }

// String returns the placeholder, "[masked:NAME]".
func (s Secret) String() string { return placeholderStart + s.Name + "]" }

const placeholderStart = "[masked:"

// Format prints the placeholder for every verb.
func (s Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, s.String()) }

// MarshalJSON returns the placeholder as a JSON string.
func (s Secret) MarshalJSON() ([]byte, error) { return json.Marshal(s.String()) }

// UnmarshalJSON takes a JSON string as the value, and keeps the name. It refuses a
// placeholder, which would pass for the value that MarshalJSON left out.
func (s *Secret) UnmarshalJSON(data []byte) error {
	var value string
	if err := json.Unmarshal(data, &value); err != nil {
		return err
	}
	if strings.HasPrefix(value, "[masked:") && strings.HasSuffix(value, "]") {
		return errors.New("a secret's placeholder stands where its value should")
	}
	*s = NewSecret(s.Name, value)
	return nil
}

// LogValue returns the placeholder.
func (s Secret) LogValue() slog.Value { return slog.StringValue(s.String()) }
