package toolargs

import "reflect"

// Rewrite replaces each string in args that may be sent, at any depth, with what
// change returns. It writes to no map, slice or pointer that args held before, so
// a copy of args is left as it was.
func (f *Form[A]) Rewrite(args *A, change func(text string, payload bool) string) {
	rewrite(reflect.ValueOf(args).Elem(), false, change)
}

func rewrite(v reflect.Value, payload bool, change func(text string, payload bool) string) {
	rewritten := func(old reflect.Value) reflect.Value {
		copied := reflect.New(old.Type()).Elem()
		copied.Set(old)
		rewrite(copied, payload, change)
		return copied
	}
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			if (field.IsExported() || field.Anonymous) && !hasOption(field, "unsent") {
				rewrite(value, payload || hasOption(field, "payload"), change)
			}
		}
	case !v.CanSet() || kind != reflect.String && v.IsZero():
	case kind == reflect.String:
		v.SetString(change(v.String(), payload))
	case kind == reflect.Pointer:
		v.Set(rewritten(v.Elem()).Addr())
	case kind == reflect.Interface:
		v.Set(rewritten(v.Elem()))
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		v.SetBytes([]byte(change(string(v.Bytes()), payload)))
	case kind == reflect.Slice, kind == reflect.Array:
		if kind == reflect.Slice {
			v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		}
		for i := range v.Len() {
			rewrite(v.Index(i), payload, change)
		}
	case kind == reflect.Map:
		entries := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			entries.SetMapIndex(key, rewritten(value))
		}
		v.Set(entries)
	}
}
