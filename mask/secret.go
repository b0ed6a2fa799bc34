package mask

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
)

// A Secret is a value that must not be shown, and the name that is shown in its
// place. It prints as its placeholder under fmt, JSON and slog.
type Secret struct {
	Name  string
	Value string
}

// String returns the placeholder, "[masked:NAME]".
func (s Secret) String() string { return "[masked:" + s.Name + "]" }

// Format prints the placeholder for every verb.
func (s Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, s.String()) }

// MarshalJSON returns the placeholder as a JSON string.
func (s Secret) MarshalJSON() ([]byte, error) { return json.Marshal(s.String()) }

// LogValue returns the placeholder.
func (s Secret) LogValue() slog.Value { return slog.StringValue(s.String()) }
