package agentdrain

import (
	"bytes"
	"crypto/sha256"
	"encoding"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unicode/utf8"
)

// Fingerprint ties an effect's key to the arguments of its call. If the key comes again with other
// arguments, the run is Held, and does not get the first call's result.
//
// A string or a []byte is hashed as it is, and anything else as JSON with sorted keys. Effect
// returns an error, before any call, for a value that JSON would not hold whole.
func Fingerprint(arguments any) EffectOption {
	data, err := canonicalBytes(arguments)
	sum := sha256.Sum256(data)
	return func(e *effect) {
		if err != nil {
			e.invalid = fmt.Errorf("its fingerprint cannot be taken: %w", err)
		}
		e.query.Set("fingerprint", hex.EncodeToString(sum[:]))
	}
}

func canonicalBytes(value any) ([]byte, error) {
	switch value := value.(type) {
	case []byte:
		return value, nil
	case string:
		return []byte(value), nil
	}
	// This comes first because it refuses a cycle, which checkNothingIsLost would follow for ever.
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	if err := checkNothingIsLost(reflect.ValueOf(value)); err != nil {
		return nil, err
	}
	// Decoding turns each object into a map, and a map is encoded with its keys in order.
	var plain any
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	if err := decoder.Decode(&plain); err != nil {
		return nil, err
	}
	return json.Marshal(plain)
}

// checkNothingIsLost finds what encoding/json drops in silence. Two calls that differed only in
// that would have one fingerprint.
func checkNothingIsLost(value reflect.Value) error {
	if !value.IsValid() || encodesItself(value) {
		return nil
	}
	switch value.Kind() {
	case reflect.String:
		if !utf8.ValidString(value.String()) {
			return errors.New("it has a string that is not UTF-8: use a []byte for that")
		}
	case reflect.Pointer, reflect.Interface:
		return checkNothingIsLost(value.Elem())
	case reflect.Struct:
		return checkFields(value)
	case reflect.Map, reflect.Slice, reflect.Array:
		for key, element := range value.Seq2() {
			if err := errors.Join(checkNothingIsLost(key), checkNothingIsLost(element)); err != nil {
				return err
			}
		}
	default:
	}
	return nil
}

func checkFields(value reflect.Value) error {
	for field, content := range value.Fields() {
		if field.Name == "_" || field.Tag.Get("json") == "-" {
			continue
		}
		// JSON takes the exported fields of an embedded struct, even if its type is unexported.
		embedded := field.Anonymous && (content.Kind() == reflect.Struct || content.Kind() == reflect.Pointer)
		if !field.IsExported() && !embedded {
			return fmt.Errorf("JSON leaves out the field %s of %s: export it, or pass a string or a []byte", field.Name, value.Type())
		}
		if err := checkNothingIsLost(content); err != nil {
			return err
		}
	}
	return nil
}

var marshalers = []reflect.Type{reflect.TypeFor[json.Marshaler](), reflect.TypeFor[encoding.TextMarshaler]()}

func encodesItself(value reflect.Value) bool {
	if value.CanAddr() && value.Kind() != reflect.Pointer {
		value = value.Addr()
	}
	return slices.ContainsFunc(marshalers, value.Type().Implements)
}
