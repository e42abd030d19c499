package frozen

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"
)

var sampleTime = time.Date(2001, 2, 3, 4, 5, 6, 0, time.UTC)

// JSONPaths lists where a type's JSON can hold a value, and of what kind, as in "root.Runs[].ID integer".
// It encodes a sample, so tags, embedding and custom encoders count as they do in earnest.
func JSONPaths(t testing.TB, root string, of reflect.Type) []string {
	t.Helper()
	sample := reflect.New(of)
	fill(sample.Elem(), nil)
	text, err := json.Marshal(sample.Interface())
	if err != nil {
		t.Fatalf("%s: %v", root, err)
	}
	var decoded any
	if err := json.Unmarshal(text, &decoded); err != nil {
		t.Fatalf("%s: %v", root, err)
	}
	return leaves(root, decoded)
}

// fill gives every part of a value something that is not zero, so that omitempty hides nothing.
// It stops at a type that contains itself.
func fill(value reflect.Value, parents []reflect.Type) {
	of := value.Type()
	if slices.Contains(parents, of) {
		return
	}
	parents = append(parents, of)
	switch kind := of.Kind(); {
	case kind == reflect.Struct && of != reflect.TypeFor[time.Time]():
		for _, field := range value.Fields() {
			fill(field, parents)
		}
	case !value.CanSet():
	case kind == reflect.Struct:
		value.Set(reflect.ValueOf(sampleTime))
	case kind == reflect.Pointer:
		value.Set(reflect.New(of.Elem()))
		fill(value.Elem(), parents)
	case kind == reflect.Slice:
		value.Set(reflect.MakeSlice(of, 1, 1))
		fill(value.Index(0), parents)
	case kind == reflect.Array:
		fill(value.Index(0), parents)
	case kind == reflect.Map:
		key, element := reflect.New(of.Key()).Elem(), reflect.New(of.Elem()).Elem()
		fill(key, parents)
		fill(element, parents)
		value.Set(reflect.MakeMap(of))
		value.SetMapIndex(key, element)
	case kind == reflect.String:
		value.SetString("*")
	case kind == reflect.Bool:
		value.SetBool(true)
	case value.CanInt():
		value.SetInt(1)
	case value.CanUint():
		value.SetUint(1)
	case value.CanFloat():
		value.SetFloat(0.5)
	}
}

func leaves(path string, value any) (lines []string) {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			lines = append(lines, leaves(path+"."+name, field)...)
		}
	case []any:
		for _, element := range value {
			lines = append(lines, leaves(path+"[]", element)...)
		}
	case bool:
		return []string{path + " boolean"}
	case float64:
		if value == math.Trunc(value) {
			return []string{path + " integer"}
		}
		return []string{path + " number"}
	case string:
		if value == sampleTime.Format(time.RFC3339) {
			return []string{path + " time"}
		}
		return []string{path + " string"}
	}
	return lines
}
