package config

import (
	"reflect"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/testkit/frozen"
)

func TestReleasedKeysAndVariablesAreKept(t *testing.T) {
	lines := keysUnder("", reflect.TypeFor[Config]())
	for _, leaf := range leavesOf(reflect.ValueOf(&Config{}).Elem(), "") {
		lines = append(lines, EnvName(leaf.Key)+" sets "+leaf.Key)
	}
	frozen.Require(t, "keys", lines)
}

// keysUnder lists each key with the kind of value that it takes, those in lists and maps too.
func keysUnder(key string, of reflect.Type) (lines []string) {
	switch of.Kind() {
	case reflect.Struct:
		for _, f := range input.FieldsOf(reflect.New(of).Elem()) {
			lines = append(lines, keysUnder(input.JoinKey(key, f.Key), f.Value.Type())...)
		}
		return lines
	case reflect.Pointer:
		return keysUnder(key, of.Elem())
	case reflect.Slice:
		return keysUnder(key+"[]", of.Elem())
	case reflect.Map:
		return keysUnder(key+".*", of.Elem())
	}
	if of == reflect.TypeFor[time.Duration]() {
		return []string{key + " duration"}
	}
	return []string{key + " " + of.Kind().String()}
}
