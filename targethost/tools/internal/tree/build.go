package tree

import (
	"bytes"
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// maxDepth ends the walk of a value that holds itself.
const maxDepth = 100

// Masked is text from which the secrets have been taken already, as they must be
// before it is cut. It is also for hostlink's own words, such as an id.
type Masked string

// Of returns value as encoding/json would write it, with mask applied to every
// string, key, byte slice and number in it but those of the type [Masked].
//
// Where that package would lose something in silence, Of keeps it or fails: an
// error gives its text, a struct with no exported field its String, and fields or
// keys that clash are numbered.
func Of[T any](value T, mask func(string) string) (Node, error) {
	b := &builder{mask: mask}
	node := b.value(reflect.ValueOf(&value).Elem())
	return node, b.err
}

type builder struct {
	mask  func(string) string
	depth int
	err   error
}

const null Literal = "null"

func (b *builder) fail(err error) Node {
	b.err = cmp.Or(b.err, err)
	return null
}

func (b *builder) value(v reflect.Value) Node {
	b.depth++
	defer func() { b.depth-- }()
	kind := v.Kind()
	switch {
	case b.err != nil, (kind == reflect.Pointer || kind == reflect.Interface) && v.IsNil():
		return null
	case b.depth > maxDepth:
		return b.fail(errors.New("it holds itself, or is nested too deeply"))
	case v.Type() == reflect.TypeFor[Masked]():
		return Text(v.String())
	case v.Type() == reflect.TypeFor[error]():
		return Text(b.mask(fmt.Sprint(v.Interface())))
	case kind == reflect.Interface:
		return b.value(v.Elem())
	}
	if node := b.custom(v); node != nil {
		return node
	}
	switch {
	case kind == reflect.Pointer:
		return b.value(v.Elem())
	case kind == reflect.String:
		return Text(b.mask(v.String()))
	case kind == reflect.Bool:
		return Literal(strconv.FormatBool(v.Bool()))
	case v.CanInt(), v.CanUint(), v.CanFloat():
		return b.marshalled(json.Marshal(v.Interface()))
	case kind == reflect.Struct:
		return b.structure(v)
	case kind == reflect.Map:
		return b.mapping(v)
	case kind == reflect.Slice, kind == reflect.Array:
		return b.list(v)
	}
	return b.fail(fmt.Errorf("JSON cannot hold a %s", v.Type()))
}

// custom returns what a value with a form of its own makes of itself, or nil.
func (b *builder) custom(v reflect.Value) Node {
	if v.Kind() != reflect.Pointer { // the methods may be on the pointer
		if v.Type().PkgPath() == "" && v.Kind() != reflect.Struct {
			return nil
		}
		pointer := reflect.New(v.Type())
		pointer.Elem().Set(v)
		v = pointer
	}
	switch own := v.Interface().(type) {
	case *json.Number:
		return b.number(cmp.Or(own.String(), "0"))
	case json.Marshaler:
		return b.marshalled(own.MarshalJSON())
	case encoding.TextMarshaler:
		text, err := own.MarshalText()
		if err != nil {
			return b.fail(err)
		}
		return Text(b.mask(string(text)))
	case error:
		if t := v.Type().Elem(); t.Kind() != reflect.Struct || isOpaque(t) { // otherwise its fields say more
			return Text(b.mask(own.Error()))
		}
	case fmt.Stringer:
		if isOpaque(v.Type().Elem()) {
			return Text(b.mask(own.String()))
		}
	}
	return nil
}

// isOpaque reports whether t is a struct of which JSON would show nothing.
func isOpaque(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return false
	}
	for field := range t.Fields() {
		if field.IsExported() || field.Anonymous || field.Tag.Get("json") == "-" {
			return false
		}
	}
	return t.NumField() > 0
}

// number becomes text if it holds a secret, as one made of digits can be.
func (b *builder) number(digits string) Node {
	if masked := b.mask(digits); masked != digits || !json.Valid([]byte(digits)) {
		return Text(masked)
	}
	return Literal(digits)
}

// marshalled reads JSON, so that no escape in it hides a secret.
func (b *builder) marshalled(data []byte, err error) Node {
	if err == nil && !json.Valid(data) {
		err = errors.New("a part of it is not valid JSON")
	}
	if err != nil {
		return b.fail(err)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return b.token(decoder)
}

// token reads one value of JSON that is known to be valid.
func (b *builder) token(decoder *json.Decoder) Node {
	token, _ := decoder.Token()
	switch token := token.(type) {
	case string:
		return Text(b.mask(token))
	case json.Number:
		return b.number(token.String())
	case bool:
		return Literal(strconv.FormatBool(token))
	case json.Delim:
		var object Object
		list := List{}
		for decoder.More() {
			if token == '[' {
				list = append(list, b.token(decoder))
			} else if key, ok := b.token(decoder).(Text); ok {
				object = append(object, Field{string(key), b.token(decoder)})
			}
		}
		_, _ = decoder.Token() // the closing bracket
		if token == '[' {
			return list
		}
		return numberClashes(object)
	}
	return null
}

func (b *builder) list(v reflect.Value) Node {
	if v.Type().Elem().Kind() == reflect.Uint8 {
		data := make([]byte, v.Len())
		for i := range data {
			data[i] = byte(v.Index(i).Uint())
		}
		return Bytes(b.mask(string(data)))
	}
	list := make(List, v.Len())
	for i := range list {
		list[i] = b.value(v.Index(i))
	}
	return list
}

func (b *builder) mapping(v reflect.Value) Node {
	var object Object
	for key, value := range v.Seq2() {
		switch name := b.value(key).(type) {
		case Text:
			object = append(object, Field{string(name), b.value(value)})
		case Literal:
			object = append(object, Field{string(name), b.value(value)})
		default:
			return b.fail(fmt.Errorf("JSON cannot hold a %s", v.Type()))
		}
	}
	// By what is shown alone: the order of the real keys would tell of a secret in one.
	slices.SortFunc(object, func(a, b Field) int {
		if a.Name != b.Name {
			return strings.Compare(a.Name, b.Name)
		}
		return bytes.Compare(JSON(a.Value), JSON(b.Value))
	})
	return numberClashes(object)
}

func (b *builder) structure(v reflect.Value) Node {
	if isOpaque(v.Type()) {
		return b.fail(fmt.Errorf("%s has no exported field", v.Type()))
	}
	return numberClashes(b.fields(nil, v))
}

func (b *builder) fields(object Object, v reflect.Value) Object {
	for field, value := range v.Fields() {
		tag := field.Tag.Get("json")
		name, options, _ := strings.Cut(tag, ",")
		inner := field.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case tag == "-":
		case field.Tag.Get("tool") == "inline", field.Anonymous && name == "" && inner.Kind() == reflect.Struct:
			if b.depth++; b.depth > maxDepth {
				b.fail(errors.New("it holds itself"))
			} else if embedded := reflect.Indirect(value); embedded.IsValid() {
				object = b.fields(object, embedded)
			}
			b.depth--
		case field.IsExported() && !isOmitted(value, options):
			object = append(object, Field{cmp.Or(name, field.Name), b.value(value)})
		}
	}
	return object
}

func isOmitted(v reflect.Value, options string) bool {
	empty := v.IsZero() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0
	return empty && strings.Contains(options, "omitempty") || v.IsZero() && strings.Contains(options, "omitzero")
}

// numberClashes renames each field that has an earlier one's name.
func numberClashes(object Object) Object {
	seen := make(map[string]int, len(object))
	for i, field := range object {
		for seen[object[i].Name] > 0 {
			seen[field.Name]++
			object[i].Name = fmt.Sprintf("%s (%d)", field.Name, seen[field.Name])
		}
		seen[object[i].Name] = 1
	}
	return object
}
