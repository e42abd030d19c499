package inferencex

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nightbump/nightbump/internal/files/input"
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
	var files, concs []string
	for _, key := range c.keys {
		e := r.byKey[key]
		file := strings.TrimPrefix(e.File, r.layout.project)
		if !shellWord.MatchString(key) || !shellWord.MatchString(file) {
			return "", input.At(e.File, e.keyLine,
				"%q cannot be named in a workflow's shell command; use only letters, digits and . _ + - in keys and file names", key)
		}
		files = append(files, file)
	}
	for _, conc := range c.Concs {
		concs = append(concs, strconv.Itoa(conc))
	}
	flag := func(name string, values []string) []string {
		if len(values) == 0 {
			return nil
		}
		return append([]string{name}, values...)
	}
	return strings.Join(slices.Concat(
		[]string{"test-config"},
		flag("--config-files", distinct(files)),
		flag("--config-keys", c.keys),
		flag("--scenario-type", c.Scenarios),
		flag("--seq-lens", c.SeqLens),
		flag("--conc", concs),
		[]string{string(c.mode)},
	), " "), nil
}

// target is a measurement that a command must yield.
type target struct {
	key string
	measure.Identity
}

// covering returns the tightest command that admits the targets. It leaves out
// a filter that would exclude none of the other points.
func covering(targets []target, points []measure.Point, m mode) command {
	c := command{mode: m}
	for _, t := range targets {
		c.keys, c.Concs = append(c.keys, t.key), append(c.Concs, t.Conc)
		if !t.Agentic {
			c.SeqLens = append(c.SeqLens, seqLen(t.Identity))
		}
	}
	c.keys, c.Concs, c.SeqLens = sortedSet(c.keys), sortedSet(c.Concs), sortedSet(c.SeqLens)
	loose := c
	loose.SeqLens = nil
	if slices.Contains(c.SeqLens, "") || len(c.among(points)) == len(loose.among(points)) {
		return loose
	}
	return c
}

// among returns the points that a command's filters admit.
func (c command) among(points []measure.Point) []measure.Point {
	var admitted []measure.Point
	for _, p := range points {
		if slices.Contains(c.keys, p.Key) && c.admits(p.Identity) {
			admitted = append(admitted, p)
		}
	}
	return admitted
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
