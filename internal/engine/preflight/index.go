package preflight

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
)

const maxSourceFile = 4 << 20

var nativeKinds = []string{".rs", ".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hpp", ".hip"}

// index is what one revision of an engine accepts and reads. It holds copies,
// so it does not keep the source in memory.
type index struct {
	engine engine
	files  map[string]bool

	options   map[string]*option // the server's, by each of their names
	elsewhere map[string]bool    // flags that other files declare
	byHand    map[string]bool    // flags that a parse_args method looks for itself
	fields    map[string]field   // of the config classes
	refusing  map[string]refusal // argparse actions, by class
	exactOnly bool               // the parser takes no abbreviations

	reads    map[string]string // variables, with the comment on each
	mentions map[string]bool   // names in code, which may be read in a way not recognised
	listed   map[string]bool   // in the engine's table of variables; nil once the index is whole
	used     map[string]bool   // named outside their own entry there; likewise
	rewrites map[string]string // an old prefix of variables, to the one it is turned into

	notices []string // messages that retire a name
}

// readIndex fails on a tree that is not the whole engine's.
func readIndex(ctx context.Context, e engine, source fs.FS) (*index, error) {
	x := &index{
		engine: e, files: map[string]bool{}, options: map[string]*option{}, elsewhere: map[string]bool{},
		byHand: map[string]bool{}, fields: map[string]field{}, refusing: map[string]refusal{},
		reads: map[string]string{}, mentions: map[string]bool{}, rewrites: map[string]string{},
		listed: map[string]bool{}, used: map[string]bool{},
	}
	var declared []*option
	err := fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		switch kind := path.Ext(name); {
		case err != nil || ctx.Err() != nil:
			return errors.Join(err, ctx.Err())
		case entry.IsDir() && name != "." && notShipped.MatchString(entry.Name()):
			return fs.SkipDir
		case !entry.Type().IsRegular() || kind != ".py" && !slices.Contains(nativeKinds, kind):
			return nil
		}
		if info, err := entry.Info(); err != nil || info.Size() > maxSourceFile {
			return err
		}
		data, err := fs.ReadFile(source, name)
		if err != nil {
			return err
		}
		options, err := x.addFile(name, string(data))
		declared = append(declared, options...)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, o := range declared {
		x.declare(o)
	}
	x.forgetIdleVariables()
	if len(x.options) == 0 {
		return nil, errors.New("it declares no server flags where they are looked for")
	}
	return x, nil
}

// addFile returns the server's flags that a file declares, and notes the rest.
func (x *index) addFile(name, text string) ([]*option, error) {
	x.files[name] = true
	if path.Ext(name) != ".py" {
		x.addNative(text)
		return nil, nil
	}
	statements, whole := lexPython(text)
	isParser := x.engine.parser.MatchString(name)
	if isParser && !whole {
		return nil, fmt.Errorf("%s is cut short", name)
	}
	for _, s := range statements {
		x.addVariables(s.tokens)
	}
	options := x.readOptions(name, statements, isParser)
	if isParser {
		return options, nil
	}
	for _, o := range options {
		for _, flag := range o.names {
			x.elsewhere[flag] = true
		}
	}
	return nil, nil
}

// lacks says how a newer revision falls so far short of an older one that it
// must be partial, or laid out anew. It is "" if it does not.
func (x *index) lacks(old *index) string {
	for _, count := range []struct {
		what     string
		old, new int
	}{
		{"source files", len(old.files), len(x.files)},
		{"flags", len(old.options), len(x.options)},
		{"variables", len(old.reads), len(x.reads)},
	} {
		const noise = 3 // one release may drop most of a handful
		if count.new*2 < count.old && count.old-count.new > noise {
			return fmt.Sprintf("it has %d %s where the old one has %d", count.new, count.what, count.old)
		}
	}
	for _, flag := range slices.Sorted(maps.Keys(old.options)) {
		if file := old.options[flag].file; !x.files[file] && x.options[flag] == nil && !x.elsewhere[flag] {
			return "it lacks " + file + ", which declared " + flag
		}
	}
	return ""
}
