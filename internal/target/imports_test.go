package target_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

const module = "github.com/nightbump/nightbump/"

// dependencies returns every package of the module that one imports, directly or not.
func dependencies(t *testing.T, pkg string) (paths []string) {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", module+pkg).Output()
	if err != nil {
		t.Fatalf("listing the imports of %s: %v", pkg, err)
	}
	for path := range strings.FieldsSeq(string(out)) {
		if own, found := strings.CutPrefix(path, module); found {
			paths = append(paths, own)
		}
	}
	return paths
}

func TestImportsPointOneWay(t *testing.T) {
	isKind := func(path string) bool { return strings.HasPrefix(path, "internal/target/") }
	isTarget := func(path string) bool { return path == "internal/target" || isKind(path) }
	isAboveTheDomain := func(path string) bool {
		return isTarget(path) || strings.HasPrefix(path, "internal/report") || path == "templates" || path == "internal/github"
	}
	for pkg, forbidden := range map[string]func(string) bool{
		"workflows": isKind, "activities": isKind, "internal/report": isTarget,
		"internal/pin": isAboveTheDomain, "internal/measure": isAboveTheDomain, "internal/results": isAboveTheDomain,
		"internal/bump": isAboveTheDomain, "internal/fleet": isAboveTheDomain, "internal/plan": isAboveTheDomain,
	} {
		for _, path := range dependencies(t, pkg) {
			if forbidden(path) {
				t.Errorf("%s depends on %s", pkg, path)
			}
		}
	}
}

func TestTheListingOfInternalStaysShort(t *testing.T) {
	if folders, err := os.ReadDir(".."); err != nil || len(folders) > 20 {
		t.Errorf("internal/ has %d entries (%v); put a new package below the one that it serves", len(folders), err)
	}
}
