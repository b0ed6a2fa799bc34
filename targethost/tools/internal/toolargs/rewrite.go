package toolargs

import "reflect"

// A Use is what the tags of a string's field, and of those around it, say of it.
type Use struct{ Payload, Masked bool }

// Inspect shows see each string in args that may be sent, at any depth.
func (f *Form[A]) Inspect(args A, see func(text string, use Use)) {
	f.Rewrite(&args, func(text string, use Use) string {
		see(text, use)
		return text
	})
}

// Rewrite replaces each string in args that may be sent, at any depth, with what
// change returns. It writes to no map, slice or pointer that args held before, so
// a copy of args is left as it was.
func (f *Form[A]) Rewrite(args *A, change func(text string, use Use) string) {
	rewrite(reflect.ValueOf(args).Elem(), Use{}, change)
}

func rewrite(v reflect.Value, use Use, change func(text string, use Use) string) {
	rewritten := func(old reflect.Value) reflect.Value {
		copied := reflect.New(old.Type()).Elem()
		copied.Set(old)
		rewrite(copied, use, change)
		return copied
	}
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			if (field.IsExported() || field.Anonymous) && !hasOption(field, "unsent") {
				inner := Use{use.Payload || hasOption(field, "payload"), use.Masked || hasOption(field, "masked")}
				rewrite(value, inner, change)
			}
		}
	case !v.CanSet() || kind != reflect.String && v.IsZero():
	case kind == reflect.String:
		v.SetString(change(v.String(), use))
	case kind == reflect.Pointer:
		v.Set(rewritten(v.Elem()).Addr())
	case kind == reflect.Interface:
		v.Set(rewritten(v.Elem()))
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		v.SetBytes([]byte(change(string(v.Bytes()), use)))
	case kind == reflect.Slice, kind == reflect.Array:
		if kind == reflect.Slice {
			v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		}
		for i := range v.Len() {
			rewrite(v.Index(i), use, change)
		}
	case kind == reflect.Map:
		entries := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			if key.Kind() == reflect.String {
				change(key.String(), Use{}) // a key is shown, and stays
			}
			entries.SetMapIndex(key, rewritten(value))
		}
		v.Set(entries)
	}
}
