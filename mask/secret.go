package mask

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"unicode/utf8"

	"github.com/hostlink-sdk/hostlink/internal/needle"
)

// A Secret is a value that must not be shown, and the name that is shown in its
// place. It prints as its placeholder under fmt, JSON and slog.
type Secret struct {
	// Name goes into the placeholder, so it must not itself be secret.
	Name string
	// Value is the secret. Empty means that there is none.
	Value string
}

// Maskable reports whether the value has six characters or more. A shorter one
// occurs by chance in other text, so a [Masker] leaves it alone.
func (s Secret) Maskable() bool { return maskable(s.Value) }

func maskable(text string) bool { return utf8.RuneCountInString(text) >= needle.MinLength }

// String returns the placeholder, "[masked:NAME]".
func (s Secret) String() string { return "[masked:" + s.Name + "]" }

// Format prints the placeholder for every verb.
func (s Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, s.String()) }

// MarshalJSON returns the placeholder as a JSON string.
func (s Secret) MarshalJSON() ([]byte, error) { return json.Marshal(s.String()) }

// LogValue returns the placeholder.
func (s Secret) LogValue() slog.Value { return slog.StringValue(s.String()) }
