package workflows

import (
	"bytes"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/testkit/frozen"
)

const modulePath = "github.com/nightbump/nightbump/"

// A failure here means that a program which imports a released package would no longer compile.
// The test is in this package because it imports the others, so go test notices when they change.
func TestExportedNamesAreKept(t *testing.T) {
	packages := importer.ForCompiler(token.NewFileSet(), "gc", openCompiled)
	var lines []string
	for _, name := range []string{"activities", "registry", "templates", "workflows"} {
		pkg, err := packages.Import(modulePath + name)
		if err != nil {
			t.Fatal(err)
		}
		for _, member := range pkg.Scope().Names() {
			if token.IsExported(member) {
				lines = append(lines, declarations(name+"."+member, pkg.Scope().Lookup(member))...)
			}
		}
	}
	frozen.Require(t, "exported", lines)
}

func openCompiled(path string) (io.ReadCloser, error) {
	list := exec.Command("go", "list", "-export", "-f", "{{.Export}}", path)
	list.Stderr = os.Stderr
	file, err := list.Output()
	if err != nil {
		return nil, err
	}
	return os.Open(string(bytes.TrimSpace(file)))
}

// declarations gives each field and method a line of its own, so that more may be added.
func declarations(name string, object types.Object) (lines []string) {
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("%s const %s = %s", name, typeText(object.Type()), object.Val().ExactString())}
	case *types.Var:
		return []string{name + " var " + typeText(object.Type())}
	case *types.Func:
		return []string{name + " " + typeText(object.Type())}
	}
	of := object.Type()
	if structure, isStruct := of.Underlying().(*types.Struct); isStruct {
		lines = append(lines, name+" type struct")
		for field := range structure.Fields() {
			if field.Exported() {
				lines = append(lines, name+"."+field.Name()+" field "+typeText(field.Type()))
			}
		}
	} else {
		lines = append(lines, name+" type "+typeText(of.Underlying()))
	}
	if types.Comparable(of) {
		lines = append(lines, name+" is comparable")
	}
	for receiver, methods := range map[string]types.Type{"value": of, "pointer": types.NewPointer(of)} {
		for method := range types.NewMethodSet(methods).Methods() {
			if method.Obj().Exported() {
				lines = append(lines, name+"."+method.Obj().Name()+" on "+receiver+" "+typeText(method.Type()))
			}
		}
	}
	return lines
}

var internalType = regexp.MustCompile(`\binternal\.\w+`)

// typeText leaves out what no other program can name: parameters, and the types of internal packages.
func typeText(of types.Type) string {
	if signature, isFunction := of.(*types.Signature); isFunction {
		parameters, results := unnamed(signature.Params()), unnamed(signature.Results())
		of = types.NewSignatureType(nil, nil, nil, parameters, results, signature.Variadic())
	}
	text := types.TypeString(of, func(pkg *types.Package) string {
		if slices.Contains(strings.Split(pkg.Path(), "/"), "internal") {
			return "internal"
		}
		return strings.TrimPrefix(pkg.Path(), modulePath)
	})
	return internalType.ReplaceAllString(text, "<internal>")
}

func unnamed(parameters *types.Tuple) *types.Tuple {
	var bare []*types.Var
	for parameter := range parameters.Variables() {
		bare = append(bare, types.NewParam(token.NoPos, nil, "", parameter.Type()))
	}
	return types.NewTuple(bare...)
}
