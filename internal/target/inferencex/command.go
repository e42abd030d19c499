package inferencex

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/measure"
)

// mode is the generator flag that says which jobs a command yields.
type mode string

const (
	throughputOnly mode = "--no-evals"
	evalsOnly      mode = "--evals-only"
	smokeOfBoth    mode = "--smoke"
)

// command is one call of the generator's test-config.
type command struct {
	keys []string
	Filter
	mode mode
}

// shellWord is text that neither a shell nor the generator's flag parser or
// key globbing reads as anything else. The workflow pastes the command into a script.
var shellWord = regexp.MustCompile(`^[A-Za-z0-9._][A-Za-z0-9._/+-]*$`)

// dispatch returns a command's text with exactly what it will generate.
func (r *Repo) dispatch(c command) (measure.Dispatch, error) {
	c.Smoke = c.mode == smokeOfBoth
	matrix, err := r.Matrix(c.keys, c.Filter)
	if err != nil {
		return measure.Dispatch{}, err
	}
	switch c.mode {
	case throughputOnly:
		matrix.Evals = nil
	case evalsOnly:
		matrix.Throughput = nil
	}
	expected := matrix.Selection()
	for i := range expected.Points {
		expected.Points[i].Fingerprint = "" // only a sweep has one
	}
	text, err := r.spell(c)
	return measure.Dispatch{Command: text, Expected: expected}, err
}

func (r *Repo) spell(c command) (string, error) {
	var files []string
	for _, key := range c.keys {
		e := r.byKey[key]
		file := strings.TrimPrefix(e.File, r.layout.project)
		if !shellWord.MatchString(key) || !shellWord.MatchString(file) {
			return "", input.At(e.File, e.keyLine,
				"%q cannot be named in a workflow's shell command; use only letters, digits and . _ + - in keys and file names", key)
		}
		files = append(files, file)
	}

	flag := func(name string, values []string) []string {
		if len(values) == 0 {
			return nil
		}
		return append([]string{name}, values...)
	}
	return strings.Join(slices.Concat(
		[]string{"test-config"},
		flag("--config-files", lists.Distinct(files)),
		flag("--config-keys", c.keys),
		flag("--scenario-type", c.Scenarios),
		flag("--seq-lens", c.SeqLens),
		flag("--conc", lists.Map(c.Concs, strconv.Itoa)),
		[]string{string(c.mode)},
	), " "), nil
}

// target is a measurement that a command must yield.
type target struct {
	key string
	measure.Identity
}

// dispatchConcs returns the concurrencies by which a command asks for the
// target: its own, unless only a recipe lists that.
func (t target) dispatchConcs(points []measure.Point) (concs []int) {
	for i := range points {
		if p := &points[i]; p.Conc == t.Conc && p.Key == t.key && p.Identity == t.Identity {
			concs = append(concs, cmp.Or(p.DispatchConc, p.Conc))
		}
	}
	if concs == nil {
		return []int{t.Conc}
	}
	return concs
}

// covering returns the tightest command that admits the targets. It leaves out
// a filter that would exclude none of the other points.
func covering(targets []target, points []measure.Point, m mode) command {
	c := command{mode: m}
	for _, t := range targets {
		c.keys = append(c.keys, t.key)
		c.Concs = append(c.Concs, t.dispatchConcs(points)...)
		if !t.Agentic {
			c.SeqLens = append(c.SeqLens, seqLen(t.Identity))
		}
	}
	c.keys, c.Concs, c.SeqLens = lists.SortedSet(c.keys), lists.SortedSet(c.Concs), lists.SortedSet(c.SeqLens)
	loose := c
	loose.SeqLens = nil
	if slices.Contains(c.SeqLens, "") || len(c.among(points)) == len(loose.among(points)) {
		return loose
	}
	return c
}

// among returns the points that a command measures: those that its filters
// admit, and the rest of each list that a recipe runs whole.
func (c command) among(points []measure.Point) []measure.Point {
	asksFor := func(p measure.Point) bool {
		p.Conc = cmp.Or(p.DispatchConc, p.Conc)
		return slices.Contains(c.keys, p.Key) && c.admits(p.Identity)
	}
	runWhole := map[measure.Point]bool{}
	for _, p := range points {
		if p.DispatchConc != 0 && asksFor(p) {
			runWhole[p.Deployment()] = true
		}
	}
	var measured []measure.Point
	for _, p := range points {
		if asksFor(p) || p.DispatchConc != 0 && runWhole[p.Deployment()] {
			measured = append(measured, p)
		}
	}
	return measured
}

// seqLen returns the generator's name for the lengths, or "" where it has none.
func seqLen(id measure.Identity) string {
	switch [2]int{id.ISL, id.OSL} {
	case [2]int{1024, 1024}:
		return "1k1k"
	case [2]int{8192, 1024}:
		return "8k1k"
	default:
		return ""
	}
}
