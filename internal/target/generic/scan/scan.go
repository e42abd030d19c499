package scan

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/nightbump/nightbump/internal/files/input"
)

// Limits of a scan.
const (
	// MaxFileBytes is the size above which a file is skipped unread.
	MaxFileBytes = 2 << 20

	maxDepth    = 64
	maxNodes    = 500_000 // in one file, with its aliases expanded
	maxUses     = 2000    // of engine images in one file
	readers     = 8
	queueLength = 1024
	// Files that name no engine are kept up to this total, since a pin may turn
	// out to depend on one, and a second read can cost a request.
	maxSpareBytes = 16 << 20
)

// Scan finds the engine pins of a tree. It opens a file only if its path and
// size allow a pin. It fails only when the tree cannot be read.
func Scan(ctx context.Context, fsys fs.FS, options Options) (*Result, error) {
	s, err := newScanner(options)
	if err != nil {
		return nil, err
	}
	s.fsys = fsys
	if err := s.readCandidates(ctx); err != nil {
		return nil, err
	}
	result := s.result()
	return result, s.readError
}

type scanner struct {
	options Options
	engines engines
	fsys    fs.FS // nil when all files are in contents already

	mu         sync.Mutex // guards the next five while files are read
	contents   map[string][]byte
	spareBytes int
	files      map[string]*file
	mentioning []string // the files that name an engine
	problems   []*input.Error

	listed    []string // the paths of all files that can hold a pin
	readError error
	findings
}

func newScanner(options Options) (*scanner, error) {
	known, err := newEngines(options.Repositories)
	return &scanner{
		options: options, engines: known,
		contents: map[string][]byte{}, files: map[string]*file{}, findings: newFindings(),
	}, err
}

func (s *scanner) readCandidates(ctx context.Context) error {
	wanted := MayPin
	if s.options.Mentions {
		wanted = mayMention
	}
	chosen := map[string]bool{}
	for _, name := range s.options.Files {
		chosen[name] = true
	}
	group, ctx := errgroup.WithContext(ctx)
	queue := make(chan candidate, queueLength)
	for range readers {
		group.Go(func() error { return s.readQueue(ctx, queue) })
	}
	// WalkDir follows no symlink, and a file in the tree is found by its own name.
	err := fs.WalkDir(s.fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && name == ".":
			return err
		case err != nil:
			return s.forgive(name, err)
		case entry.IsDir() && isForeignFolder(entry.Name()):
			return fs.SkipDir
		case !entry.Type().IsRegular() || !wanted(name):
			return nil
		case !fs.ValidPath(name):
			return s.forgive(name, fs.ErrInvalid)
		}
		s.listed = append(s.listed, name)
		if s.options.Files == nil || chosen[name] {
			select {
			case queue <- candidate{name, entry}:
			case <-ctx.Done():
			}
		}
		return ctx.Err()
	})
	close(queue)
	slices.Sort(s.listed)
	return cmp.Or(group.Wait(), err)
}

// candidate is a file that waits to be read.
type candidate struct {
	name  string
	entry fs.DirEntry
}

func (s *scanner) readQueue(ctx context.Context, queue <-chan candidate) error {
	buffer := make([]byte, smallFileBytes)
	for next := range queue {
		if err := ctx.Err(); err != nil {
			return err
		}
		if data, isWhole := readSmallFile(s.options.Folder, next.name, buffer); isWhole {
			// Most files name no engine, and need no copy. One that a pin depends on is read again.
			if s.engines.mentionedIn(data) || bytes.IndexByte(data, 0) >= 0 {
				s.keep(next.name, bytes.Clone(data))
			}
			continue
		}
		if err := s.readCandidate(next.name, next.entry); err != nil {
			return err
		}
	}
	return nil
}

func (s *scanner) readCandidate(name string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return s.forgive(name, err)
	}
	if info.Size() > MaxFileBytes {
		if MayPin(name) {
			s.report(name, 0, "was skipped: it is larger than the limit of %d MiB", MaxFileBytes>>20)
		}
		return nil
	}
	data, err := fs.ReadFile(s.fsys, name)
	if err != nil {
		return s.forgive(name, err)
	}
	s.keep(name, data)
	return nil
}

// keep parses a candidate that names an engine, and may store any other.
func (s *scanner) keep(name string, data []byte) {
	if bytes.IndexByte(data, 0) >= 0 {
		isUTF16 := bytes.HasPrefix(data, []byte{0xFF, 0xFE}) || bytes.HasPrefix(data, []byte{0xFE, 0xFF})
		if isUTF16 && s.engines.mentionedIn(bytes.ReplaceAll(data, []byte{0}, nil)) {
			s.report(name, 1, "is saved as UTF-16; save it as UTF-8")
		}
		return
	}
	var parsed *file
	if s.engines.mentionedIn(data) {
		parsed = s.newFile(name, data) // here, so that files are parsed side by side
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case parsed != nil:
		s.files[name] = parsed
		s.mentioning = append(s.mentioning, name)
	case s.fsys == nil || s.spareBytes+len(data) <= maxSpareBytes:
		s.contents[name] = data
		s.spareBytes += len(data)
	}
}

// forgive turns a fault of one file into a problem. Any other error, such as a
// failed request, stays one: a pin must not seem to be gone because of it.
func (s *scanner) forgive(name string, err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission):
		s.report(name, 0, "was skipped: there is no permission to read it")
	case !fs.ValidPath(name):
		s.report(name, 0, "was skipped: its name is not valid UTF-8")
	default:
		return fmt.Errorf("cannot read %s: %w", name, err)
	}
	return nil
}

func (s *scanner) report(name string, line int, format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.problems = append(s.problems, &input.Error{File: name, Line: line, Message: input.OneLine(fmt.Sprintf(format, args...))})
}

// open returns a listed file, parsed, or nil.
func (s *scanner) open(name string) *file {
	if f, opened := s.files[name]; opened {
		return f
	}
	if _, isListed := slices.BinarySearch(s.listed, name); !isListed {
		return nil
	}
	s.files[name] = nil
	data, cached := s.contents[name]
	if !cached {
		data = s.readDependency(name)
	}
	if len(data) == 0 || bytes.IndexByte(data, 0) >= 0 {
		return nil
	}
	s.files[name] = s.newFile(name, data)
	return s.files[name]
}

// newFile parses a file, and reports one that its parser refuses.
func (s *scanner) newFile(name string, data []byte) *file {
	f := &file{path: name, data: data}
	if problem := s.parse(f); problem != nil {
		f.broken = true
		s.report(name, problem.line, "cannot be parsed: %s; mend it, or its pins are left", problem.cause)
	}
	return f
}

func (s *scanner) readDependency(name string) []byte {
	info, err := fs.Stat(s.fsys, name)
	if err != nil || info.Size() > MaxFileBytes {
		return nil
	}
	data, err := fs.ReadFile(s.fsys, name)
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		s.readError = cmp.Or(s.readError, fmt.Errorf("cannot read %s: %w", name, err))
	}
	return data
}

// firstOf returns the first document of the first of some files in a folder, or nil.
func (s *scanner) firstOf(folder string, names ...string) *node {
	for _, name := range names {
		if f := s.open(path.Join(folder, name)); f != nil && len(f.documents) > 0 {
			return f.documents[0]
		}
	}
	return nil
}

func (s *scanner) result() *Result {
	slices.Sort(s.mentioning)
	for _, name := range s.mentioning {
		s.search(s.open(name))
	}
	for _, name := range s.dependants() {
		s.search(s.open(name))
	}
	result := &Result{Pins: s.pins(), options: s.options, files: map[string][]byte{}}
	for name, f := range s.files {
		if f != nil {
			result.files[name] = f.data
		}
	}
	result.Problems = s.problems
	slices.SortFunc(result.Problems, func(a, b *input.Error) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line)
	})
	return result
}
