package api

import (
	"reflect"
	"testing"

	"github.com/nightbump/nightbump/internal/testkit/frozen"
)

func TestReleasedJSONFieldsAreKept(t *testing.T) {
	var lines []string
	for name, value := range map[string]any{
		"queue": Queue{}, "detail": Detail{}, "diff": Diff{}, "pin": Pin{}, "lesson": Lesson{},
		"request": Request{}, "command": Command{}, "failure": failure{},
	} {
		lines = append(lines, frozen.JSONPaths(t, name, reflect.TypeOf(value))...)
	}
	frozen.Require(t, "fields", lines)
}
