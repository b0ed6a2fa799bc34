package tools

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/toolargs"
)

// maxText is the most bytes of one stream or file in a result.
const maxText = 32 << 10

// masked is text from which the secrets have been taken already, as they must be
// before it is cut. It is also for hostlink's own words, such as an id.
type masked string

// encodeResult writes a tool's result as JSON. It masks every string that is not
// of the type [masked], and sends a field that is not UTF-8 as its base64 twin.
// A result is built of structs with json tags, slices, pointers, strings,
// maps of strings, booleans, numbers and times; any other type fails the call.
func encodeResult[R any](masker *mask.Masker, result R) (json.RawMessage, error) {
	e := &resultEncoder{masker: masker}
	e.json = json.NewEncoder(&e.out)
	e.json.SetEscapeHTML(false) // a model reads this
	e.value(reflect.ValueOf(result))
	return e.out.Bytes(), e.err
}

type resultEncoder struct {
	masker *mask.Masker
	out    bytes.Buffer
	json   *json.Encoder
	err    error
}

func (e *resultEncoder) value(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.String:
		e.plain(e.text(v))
	case kind == reflect.Bool, v.CanInt(), v.CanUint(), v.CanFloat(), v.Type() == reflect.TypeFor[time.Time]():
		e.plain(v.Interface())
	case kind == reflect.Pointer && v.IsNil():
		e.out.WriteString("null")
	case kind == reflect.Pointer:
		e.value(v.Elem())
	case kind == reflect.Struct:
		e.out.WriteByte('{')
		e.fields(v)
		e.out.WriteByte('}')
	case kind == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8:
		e.out.WriteByte('[')
		for i := range v.Len() {
			e.comma()
			e.value(v.Index(i))
		}
		e.out.WriteByte(']')
	case v.Type() == reflect.TypeFor[map[string]string]():
		texts := map[string]string{}
		for key, text := range v.Seq2() {
			texts[e.text(key)] = e.text(text)
		}
		e.plain(texts)
	default:
		e.err = ErrFailed.Errorf("a result of type %s cannot be masked", v.Type()).Next("Report this as a bug")
	}
}

func (e *resultEncoder) fields(v reflect.Value) {
	for field, value := range v.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		empty := value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0
		switch {
		case field.Anonymous:
			e.fields(value)
		case name == "" || name == "-" || empty && strings.HasPrefix(options, "omit"):
		case value.Kind() == reflect.String:
			text := e.text(value)
			if !utf8.ValidString(text) {
				name, text = name+toolargs.TwinSuffix, base64.StdEncoding.EncodeToString([]byte(text))
			}
			e.key(name)
			e.plain(text)
		default:
			e.key(name)
			e.value(value)
		}
	}
}

func (e *resultEncoder) text(v reflect.Value) string {
	if v.Type() == reflect.TypeFor[masked]() {
		return v.String()
	}
	return e.masker.String(v.String())
}

func (e *resultEncoder) key(name string) {
	e.comma()
	e.out.WriteString(`"` + name + `":`)
}

func (e *resultEncoder) comma() {
	if last := e.out.Bytes()[e.out.Len()-1]; last != '{' && last != '[' {
		e.out.WriteByte(',')
	}
}

func (e *resultEncoder) plain(value any) {
	if err := e.json.Encode(value); err != nil {
		e.err = err
		return
	}
	e.out.Truncate(e.out.Len() - 1) // the encoder's newline
}
