package registry

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/nightbump/nightbump/internal/lists"
)

// Channel says which line of tags a pin follows.
type Channel string

// The channels.
const (
	Same    Channel = "same"
	Nightly Channel = "nightly"
	Release Channel = "release"
)

// Line is one row of the table of tag lines. A row with the product, channel
// and repository of a built-in one replaces it.
type Line struct {
	// Repository holds the tags, such as "ghcr.io/acme/engine".
	Repository string `yaml:"repository"`
	// Channel is Release, the default, or Nightly.
	Channel Channel `yaml:"channel"`
	// Product joins the rows between which a pin may move. The default is the repository.
	Product string `yaml:"product"`

	// Tag is a regular expression for the whole tag. Its named groups are:
	//
	//	version  such as 1.2.3, 1.2.3rc1 or 1.2.3.post1
	//	number   a version that does not order the line, but tells a step back from a deleted pin
	//	date     YYYYMMDD, with or without a time of day, in UTC
	//	flavour  a part that a successor must share; may repeat
	//	arch     a part that a successor shares or lacks
	//	commit   the source commit
	//	legacy   a part that a pin may have, but no successor
	Tag string `yaml:"tag"`
	// Order is "version" or "time". The default is "version" for releases that have one.
	Order string `yaml:"order"`
	// Prereleases says when one is a successor on a release line: "never" (the
	// default), "always", or "pinned" for when the pin is one.
	Prereleases string `yaml:"prereleases"`

	// Aliases maps this row's spelling of a flavour to that of the product's other rows.
	Aliases map[string]string `yaml:"aliases"`
	// DefaultFlavour is what tags that do not name it are built for, from
	// DefaultSince on: a version, or a YYYY-MM-DD date.
	DefaultFlavour string `yaml:"default-flavour"`
	DefaultSince   string `yaml:"default-since"`
	// Former marks an old home of the line, followed only by pins that are in it.
	Former bool `yaml:"former"`
	// Retention is how long the publisher keeps a tag; zero is for ever.
	Retention time.Duration `yaml:"retention"`

	// Engine names what the image holds, and Source is its repository's URL.
	Engine string `yaml:"engine"`
	Source string `yaml:"source"`
	// GitTag is the source's tag for a release, such as "v{version}".
	GitTag string `yaml:"git-tag"`
}

const (
	byVersion = "version"
	byTime    = "time"

	never      = "never"
	always     = "always"
	whenPinned = "pinned"
)

var groupNames = []string{"version", "number", "date", "flavour", "arch", "commit", "legacy"}

// Validate reports what is wrong with a line that a user wrote.
func (l Line) Validate() error {
	_, err := l.compile()
	return err
}

// row is a Line with its defaults filled in, ready to match tags.
type row struct {
	Line
	repo         repository
	shape        *regexp.Regexp
	sinceVersion version
	sinceTime    time.Time
}

func (l Line) compile() (*row, error) {
	ref, err := parseRepository(l.Repository)
	if err != nil {
		return nil, fmt.Errorf("repository: must be a name such as ghcr.io/acme/engine, without a tag: %w", err)
	}
	r := &row{Line: l, repo: ref.repository()}
	if r.shape, err = compileShape(l.Tag); err != nil {
		return nil, fmt.Errorf("tag: %w", err)
	}
	hasVersion := r.shape.SubexpIndex("version") >= 0
	r.Channel = cmp.Or(l.Channel, Release)
	r.Product = cmp.Or(l.Product, r.repo.String())
	r.Prereleases = cmp.Or(l.Prereleases, never)
	if r.Order == "" && r.Channel == Release && hasVersion {
		r.Order = byVersion
	}
	r.Order = cmp.Or(r.Order, byTime)
	if r.Order == byVersion && !hasVersion {
		return nil, errors.New("order: version needs a group (?P<version>...) in tag")
	}
	return r, cmp.Or(
		oneOf("channel", r.Channel, Release, Nightly),
		oneOf("order", r.Order, byVersion, byTime),
		oneOf("prereleases", r.Prereleases, never, always, whenPinned),
		r.readDefaultSince(hasVersion),
	)
}

func compileShape(pattern string) (*regexp.Regexp, error) {
	if pattern == "" {
		return nil, errors.New(`must be a regular expression, such as v(?P<version>[\d.]+)`)
	}
	// Alone first, so that an error quotes only what the user wrote.
	shape, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	for _, name := range shape.SubexpNames() {
		if name != "" && !slices.Contains(groupNames, name) {
			return nil, fmt.Errorf("unknown group %q; the groups are %q", name, groupNames)
		}
	}
	return regexp.Compile(`^(?:` + pattern + `)$`)
}

func (r *row) readDefaultSince(hasVersion bool) error {
	if r.DefaultSince == "" {
		return nil
	}
	if r.DefaultFlavour == "" {
		return errors.New("default-since: needs default-flavour")
	}
	var err error
	if r.sinceTime, err = time.Parse(time.DateOnly, r.DefaultSince); err == nil {
		return nil
	}
	var ok bool
	r.sinceVersion, ok = parseVersion(r.DefaultSince)
	if !ok || !hasVersion {
		return errors.New("default-since: must be a YYYY-MM-DD date, or a version if tag has that group")
	}
	return nil
}

func oneOf[T ~string](key string, value T, choices ...T) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("%s: must be one of %q, not %q", key, choices, value)
}

func (r *row) sameLine(other *row) bool {
	return r.Product == other.Product && r.Channel == other.Channel
}

// table holds the rows in order of precedence.
type table []*row

// newTable puts a user's lines before the built-in ones.
func newTable(lines []Line) (table, error) {
	var own table
	for _, line := range lines {
		r, err := line.compile()
		if err != nil {
			return nil, fmt.Errorf("the tag line for %q: %w", line.Repository, err)
		}
		own = append(own, r)
	}
	all := slices.Clone(own)
	for _, r := range builtIn() {
		if !slices.ContainsFunc(own, func(o *row) bool { return o.sameLine(r) && o.repo == r.repo }) {
			all = append(all, r)
		}
	}
	for _, r := range own {
		if slices.ContainsFunc(all, func(o *row) bool { return o.sameLine(r) && o.Order != r.Order }) {
			return nil, fmt.Errorf("the %s lines of %q must all have the same order", r.Channel, r.Product)
		}
	}
	return all, nil
}

// SameLine reports whether newer has the product, channel and flavour of older, by the
// built-in lines. known is false unless both are references that fit such a line.
func SameLine(older, newer string) (same, known bool) {
	var tags [2]tag
	for i, image := range []string{older, newer} {
		ref, err := ParseRef(image)
		tags[i], known = builtIn().classify(ref)
		if err != nil || !known {
			return false, false
		}
	}
	return tags[0].row.sameLine(tags[1].row) && tags[0].criteria(Same).matches(tags[1]), true
}

// classify reads a reference's tag by the first row that it fits.
func (t table) classify(ref Ref) (tag, bool) {
	repo := ref.repository()
	for _, r := range t {
		if r.repo != repo {
			continue
		}
		if parsed, ok := r.parse(ref.tag); ok {
			return parsed, true
		}
	}
	return tag{}, false
}

// follow returns the rows in which a pin on the row own looks for successors.
func (t table) follow(own *row, channel Channel) table {
	return lists.Filter(t, func(r *row) bool {
		return r.Product == own.Product && r.Channel == channel && (!r.Former || r.repo == own.repo)
	})
}

// about returns a row of the repository, or an empty one.
func (t table) about(repo repository) Line {
	if i := slices.IndexFunc(t, func(r *row) bool { return r.repo == repo }); i >= 0 {
		return t[i].Line
	}
	return Line{}
}
