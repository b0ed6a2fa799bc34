// Package toolargs derives a tool's schema from a Go struct, and reads a call's
// arguments into that struct strictly.
//
// A field is required unless its json tag has omitempty or omitzero, and a
// jsonschema tag describes it. The options of a tool tag are:
//
//	base64   a string that may also arrive as NAME_base64, and so hold any bytes
//	payload  a string, or a map of strings, that reaches the server as data and
//	         never in a command line
//	short    a name or a path, which may take 64 KiB at most
//	unsent   a string that never reaches the server
package toolargs

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/strictjson"
)

// MaxBytes is the most JSON that one call's arguments may take.
const MaxBytes = 16 << 20

// maxValues bounds the fields and items of one call's arguments. Each takes many
// times its own size once it is decoded.
const maxValues = 10_000

// maxShort bounds a field that is a name or a path. On its way it may be quoted
// several times over, and each time it can grow fourfold.
const maxShort = 64 << 10

// TwinSuffix ends the name of a field's twin for text that is not UTF-8.
const TwinSuffix = "_base64"

// A Form is the arguments that the struct A stands for. It is immutable.
type Form[A any] struct {
	schema json.RawMessage
	fields []field
	names  []string // with the twins
}

type field struct {
	name, kind                             string
	index                                  []int
	required, twin, payload, short, unsent bool
}

// For returns the form of A. It panics unless A is a struct that JSON can hold,
// since that is a mistake in the program.
func For[A any]() *Form[A] {
	schema, err := jsonschema.For[A](nil)
	if err != nil {
		panic(err)
	}
	form := &Form[A]{}
	for _, visible := range reflect.VisibleFields(reflect.TypeFor[A]()) {
		name, _, _ := strings.Cut(visible.Tag.Get("json"), ",")
		if name == "" {
			name = visible.Name
		}
		if property := schema.Properties[name]; property != nil && !visible.Anonymous {
			form.add(schema, name, visible)
		}
	}
	schema.PropertyOrder = form.names
	if form.schema, err = json.Marshal(schema); err != nil {
		panic(err)
	}
	return form
}

func (f *Form[A]) add(schema *jsonschema.Schema, name string, from reflect.StructField) {
	property := schema.Properties[name]
	if n := len(property.Types); n > 0 { // ["null", T]: some clients take one type only
		property.Type, property.Types = property.Types[n-1], nil
	}
	options := strings.Split(from.Tag.Get("tool"), ",")
	added := field{
		name: name, kind: property.Type, index: from.Index,
		required: slices.Contains(schema.Required, name),
		twin:     slices.Contains(options, "base64"),
		short:    slices.Contains(options, "short"),
		payload:  slices.Contains(options, "payload"),
		unsent:   slices.Contains(options, "unsent"),
	}
	f.fields, f.names = append(f.fields, added), append(f.names, name)
	if added.twin {
		f.names = append(f.names, name+TwinSuffix)
		schema.Properties[name+TwinSuffix] = &jsonschema.Schema{Type: "string"}
		schema.Required = slices.DeleteFunc(schema.Required, func(required string) bool { return required == name })
	}
}

// Schema returns the JSON Schema of the arguments.
func (f *Form[A]) Schema() json.RawMessage { return f.schema }

// Decode reads raw, in which nothing at all stands for no arguments. After a
// failure it still returns the fields that were sound, so that the call can be
// logged. An error may repeat a field's name, but never a value.
func (f *Form[A]) Decode(raw json.RawMessage) (args A, _ error) {
	if len(raw) > MaxBytes {
		return args, fault.TooLarge.Errorf("the arguments take more than %d MiB", MaxBytes>>20).
			Next("Send less at a time; a large file goes through host_put")
	}
	if len(raw) > maxValues && separators(raw) >= maxValues {
		return args, fault.TooLarge.Errorf("the arguments hold more than %d fields and items", maxValues).Next("Send fewer at a time")
	}
	if !utf8.Valid(raw) {
		return args, fault.BadArguments.Errorf("the arguments are not UTF-8").Next("Send other bytes in a field's %s twin", TwinSuffix)
	}
	var given map[string]part
	if len(bytes.TrimSpace(raw)) > 0 && json.Unmarshal(raw, &given) != nil {
		return args, f.refuse(errors.New("the arguments are not one JSON object"))
	}
	var problem error
	for _, field := range f.fields {
		if err := field.decode(given, reflect.ValueOf(&args).Elem().FieldByIndex(field.index)); problem == nil {
			problem = err
		}
	}
	if len(given) > 0 { // first, since a misspelt field is also a missing one
		name := slices.Min(slices.Collect(maps.Keys(given)))
		if len(name) > maxShort { // a cut could fall inside a secret
			name = "anything so long"
		}
		problem = fmt.Errorf("there is no field named %s", name)
	}
	if problem != nil {
		return args, f.refuse(problem)
	}
	return args, nil
}

// A part is a value within a call's arguments, of which a [json.RawMessage] would
// make a copy. It is good for as long as they are.
type part []byte

func (p *part) UnmarshalJSON(value []byte) error {
	*p = value
	return nil
}

// separators counts the commas of raw that are in no string.
func separators(raw []byte) (count int) {
	for i, inString := 0, false; i < len(raw); i++ {
		switch {
		case raw[i] == '\\':
			i++
		case raw[i] == '"':
			inString = !inString
		case raw[i] == ',' && !inString:
			count++
		}
	}
	return count
}

func (f *Form[A]) refuse(problem error) error {
	if len(f.names) == 0 {
		return fault.BadArguments.Errorf("%w", problem).Next("Send no arguments")
	}
	return fault.BadArguments.Errorf("%w", problem).Next("Use the fields %s", strings.Join(f.names, ", "))
}

// decode moves the field from given into to.
func (f field) decode(given map[string]part, to reflect.Value) error {
	size := len(given[f.name]) + len(given[f.name+TwinSuffix])
	value := take(given, f.name)
	if size > maxShort && f.short {
		delete(given, f.name+TwinSuffix)
		return fmt.Errorf("%s takes more than %d KiB", f.name, maxShort>>10)
	}
	if f.twin {
		if twin := take(given, f.name+TwinSuffix); twin != nil && (value == nil || string(twin) != `""`) {
			return f.decodeTwin(value, twin, to)
		}
	}
	if value == nil {
		if f.required {
			return fmt.Errorf("%s is missing", f.name)
		}
		return nil
	}
	if whole, fraction, ok := bytes.Cut(value, []byte(".")); ok && f.kind == "integer" && len(bytes.Trim(fraction, "0")) == 0 {
		value = whole // to a schema 5.0 is an integer, and some clients have only floats
	}
	if decodeStrictly(value, to) != nil {
		return fmt.Errorf("%s is not the %s that the schema describes", f.name, f.kind)
	}
	if to.Kind() == reflect.String && lostCharacter(value, to.String()) {
		return fmt.Errorf("%s holds half of a surrogate pair, which is no text", f.name)
	}
	return nil
}

func decodeStrictly(value part, to reflect.Value) error {
	if to.Kind() == reflect.String || to.Type() == reflect.TypeFor[map[string]string]() { // a decoder would buffer it three times over
		return json.Unmarshal(value, to.Addr().Interface())
	}
	return strictjson.Unmarshal(value, to.Addr().Interface())
}

// lostCharacter reports whether decoding quoted put a U+FFFD of its own into text.
func lostCharacter(quoted []byte, text string) bool {
	const replacement = string(utf8.RuneError)
	decoded := strings.Count(text, replacement)
	return decoded > 0 && decoded > bytes.Count(quoted, []byte(replacement))+bytes.Count(bytes.ToLower(quoted), []byte(`\ufffd`))
}

func (f field) decodeTwin(plain, twin part, to reflect.Value) error {
	if plain != nil && string(plain) != `""` {
		return fmt.Errorf("%s and %s%s are both given", f.name, f.name, TwinSuffix)
	}
	var data []byte
	if twin[0] != '"' || json.Unmarshal(twin, &data) != nil {
		return fmt.Errorf("%s%s is not standard base64 with padding", f.name, TwinSuffix)
	}
	to.SetString(string(data))
	return nil
}

// take removes a field from given. Null counts as absent.
func take(given map[string]part, name string) part {
	value := given[name]
	delete(given, name)
	if string(value) == "null" {
		return nil
	}
	return value
}

// Rewrite replaces each string in args that may be sent, and each value in its
// maps of strings, with what change returns.
func (f *Form[A]) Rewrite(args *A, change func(text string, payload bool) string) {
	for _, field := range f.fields {
		if field.unsent {
			continue
		}
		value := reflect.ValueOf(args).Elem().FieldByIndex(field.index)
		if value.Kind() == reflect.String {
			value.SetString(change(value.String(), field.payload))
		} else if texts, ok := reflect.TypeAssert[map[string]string](value); ok {
			for key, text := range texts {
				texts[key] = change(text, field.payload)
			}
		}
	}
}
