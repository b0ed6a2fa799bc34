// Package toolargs derives a tool's schema from a Go struct, and reads a call's
// arguments into that struct strictly.
//
// A field is required unless its json tag has omitempty or omitzero, and a
// jsonschema tag describes it. The options of a tool tag are:
//
//	base64   a string that may also arrive as NAME_base64, and so hold any bytes
//	inline   a struct whose fields count as those of the struct that holds it
//	masked   text that the tool matches with masked text, so that placeholders may stand in it
//	payload  text that reaches the server as data, and never in a command line
//	short    a name or a path, which may take 64 KiB at most
//	unsent   text that never reaches the server
package toolargs

import (
	"bytes"
	"cmp"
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
	schema, textSchema json.RawMessage
	fields             []field
	names              []string // with the twins
}

type field struct {
	name, kind            string
	index                 []int
	required, twin, short bool
}

// For returns the form of A, less the fields with the Go names in without. It
// panics unless A is a struct that JSON can hold, since that is a mistake in the program.
func For[A any](without ...string) *Form[A] {
	form := &Form[A]{}
	schema := &jsonschema.Schema{
		Type: "object", Properties: map[string]*jsonschema.Schema{},
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
	}
	form.addFields(schema, reflect.TypeFor[A](), nil, without)
	form.textSchema = marshal(schema)
	for _, field := range form.fields {
		if field.twin {
			schema.Properties[field.name+TwinSuffix] = &jsonschema.Schema{Type: "string"}
			schema.Required = slices.DeleteFunc(schema.Required, func(name string) bool { return name == field.name })
		}
	}
	schema.PropertyOrder = form.names
	form.schema = marshal(schema)
	return form
}

func marshal(schema *jsonschema.Schema) json.RawMessage {
	data, err := json.Marshal(schema)
	if err != nil {
		panic(err)
	}
	return data
}

// addFields adds the fields of the struct t, which lies at index within A.
func (f *Form[A]) addFields(schema *jsonschema.Schema, t reflect.Type, index []int, without []string) {
	own, err := jsonschema.ForType(t, nil)
	if err != nil {
		panic(err)
	}
	for _, visible := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(visible.Tag.Get("json"), ",")
		name, visible.Index = cmp.Or(name, visible.Name), slices.Concat(index, visible.Index)
		switch property := own.Properties[name]; {
		case property == nil, visible.Anonymous, slices.Contains(without, visible.Name):
		case hasOption(visible, "inline"):
			f.addFields(schema, visible.Type, visible.Index, nil)
		case schema.Properties[name] != nil:
			panic(fmt.Sprintf("%s has a field named %s, which every tool has already", t, name))
		default:
			f.add(schema, name, visible, property, slices.Contains(own.Required, name))
		}
	}
}

func hasOption(field reflect.StructField, option string) bool {
	return slices.Contains(strings.Split(field.Tag.Get("tool"), ","), option)
}

func (f *Form[A]) add(
	schema *jsonschema.Schema, name string, from reflect.StructField, property *jsonschema.Schema, required bool,
) {
	if n := len(property.Types); n > 0 { // ["null", T]: some clients take one type only
		property.Type, property.Types = property.Types[n-1], nil
	}
	added := field{
		name: name, kind: property.Type, index: from.Index,
		required: required, twin: hasOption(from, "base64"), short: hasOption(from, "short"),
	}
	schema.Properties[name], schema.PropertyOrder = property, append(schema.PropertyOrder, name)
	if required {
		schema.Required = append(schema.Required, name)
	}
	f.fields, f.names = append(f.fields, added), append(f.names, name)
	if added.twin {
		f.names = append(f.names, name+TwinSuffix)
	}
}

// Schema returns the JSON Schema of the arguments. It requires no field that has
// a twin, since either will do.
func (f *Form[A]) Schema() json.RawMessage { return f.schema }

// TextSchema is Schema without the twins, of which a model can make no use.
func (f *Form[A]) TextSchema() json.RawMessage { return f.textSchema }

// CheckSize refuses arguments that would take too much memory to read.
func CheckSize(raw json.RawMessage) error {
	if len(raw) > MaxBytes {
		return fault.TooLarge.Errorf("the arguments take more than %d MiB", MaxBytes>>20).
			Next("Send less at a time; a large file goes through host_put")
	}
	if len(raw) > maxValues && separators(raw) >= maxValues {
		return fault.TooLarge.Errorf("the arguments hold more than %d fields and items", maxValues).
			Next("Send fewer at a time")
	}
	return nil
}

// Decode reads raw, in which nothing at all stands for no arguments. After a
// failure it still returns the fields that were sound, so that the call can be
// logged. An error may repeat a field's name, but never a value.
func (f *Form[A]) Decode(raw json.RawMessage) (args A, _ error) {
	if err := CheckSize(raw); err != nil {
		return args, err
	}
	if !utf8.Valid(raw) {
		return args, fault.BadArguments.Errorf("the arguments are not UTF-8").
			Next("Send other bytes in a field's %s twin", TwinSuffix)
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
			return f.decodeTwin(value, twin, filled(to))
		}
	}
	if value == nil {
		if f.required {
			return fmt.Errorf("%s is missing", f.name)
		}
		return nil
	}
	to = filled(to)
	whole, fraction, ok := bytes.Cut(value, []byte("."))
	if ok && f.kind == "integer" && len(bytes.Trim(fraction, "0")) == 0 {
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

// filled returns the string that an optional one points to from now on, and any other
// field as it is.
func filled(field reflect.Value) reflect.Value {
	if field.Type() != reflect.TypeFor[*string]() {
		return field
	}
	field.Set(reflect.ValueOf(new(string)))
	return field.Elem()
}

func decodeStrictly(value part, to reflect.Value) error {
	// A decoder would buffer these three times over.
	if to.Kind() == reflect.String || to.Type() == reflect.TypeFor[map[string]string]() {
		return json.Unmarshal(value, to.Addr().Interface())
	}
	return strictjson.Unmarshal(value, to.Addr().Interface())
}

// lostCharacter reports whether decoding quoted put a U+FFFD of its own into text.
func lostCharacter(quoted []byte, text string) bool {
	const replacement = string(utf8.RuneError)
	decoded := strings.Count(text, replacement)
	return decoded > 0 &&
		decoded > bytes.Count(quoted, []byte(replacement))+bytes.Count(bytes.ToLower(quoted), []byte(`\ufffd`))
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
