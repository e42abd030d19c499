// Package jobs reads what InferenceX writes in the names of its jobs and their artifacts.
package jobs

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/measure"
)

var (
	topologyInName = regexp.MustCompile(`(?:\b(\d+)[PD] *)?(\()?\bTP(\d+)((?:/[A-Z]+\d*)*)`)
	concsInName    = regexp.MustCompile(`\bc(\d+(?:x\d+)*)\b`)
	lengthsInName  = regexp.MustCompile(`\b(\d+)k(\d+)k\b`)
	shortFramework = map[string]string{"sglang": "sgl", "dynamo-sglang": "dyn-sgl", "sglang-disagg": "sgl-disagg"}
)

// OnGPU tells a matrix job, "agentic / …", from a control job or one that only reports.
func OnGPU(name string) bool {
	return strings.Contains(name, " /") && !strings.HasPrefix(name, "collect-") && !strings.HasPrefix(name, "al-gate /")
}

// jobName is what a GPU job's name says of its work.
type jobName struct {
	words     []string
	roles     [2]measure.Role
	multinode bool
	concs     []string
	isl, osl  int // 0 where the name does not say
}

func parseJobName(name string) (n jobName) {
	n.words = strings.FieldsFunc(name, func(r rune) bool { return r == ' ' || r == '|' || r == '\t' || r == '\n' })
	for i, match := range topologyInName.FindAllStringSubmatch(name, len(n.roles)) {
		role := measure.Role{Workers: number(match[1]), TP: number(match[3]), PP: 1, DCP: 1, PCP: 1, EP: 1}
		for part := range strings.SplitSeq(match[4], "/") {
			label := strings.TrimRight(part, "0123456789")
			if size := map[string]*int{"PP": &role.PP, "DCP": &role.DCP, "PCP": &role.PCP, "EP": &role.EP}[label]; size != nil {
				*size = number(part[len(label):])
			}
			role.DPAttention = role.DPAttention || label == "DPA"
		}
		n.roles[i], n.multinode = role, match[2] != ""
	}
	if all := concsInName.FindAllStringSubmatch(name, -1); all != nil {
		n.concs = strings.Split(all[len(all)-1][1], "x")
	}
	if match := lengthsInName.FindStringSubmatch(name); match != nil {
		n.isl, n.osl = number(match[1])*1024, number(match[2])*1024
	}
	return n
}

// number is 0 for one that is absent or absurd.
func number(digits string) int {
	n, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		return 0
	}
	return int(n)
}

func (n jobName) has(word string) bool { return slices.Contains(n.words, word) }

func (n jobName) eval() bool { return n.has("eval-only") }

// likeness is 0 for a measurement that the job cannot have made.
func (n jobName) likeness(id measure.Identity, runner string) (score int) {
	if !n.has(id.ModelPrefix) || !slices.Contains(n.concs, strconv.Itoa(id.Conc)) || n.roles[0].TP != id.Prefill.TP ||
		n.isl != 0 && (n.isl != id.ISL || n.osl != id.OSL) {
		return 0
	}
	sameRole := func(named, role measure.Role) bool {
		named.Workers = cmp.Or(named.Workers, role.Workers)
		named.DWDP = role.DWDP // which a name does not show
		return named == role
	}
	said := func(word string, choices ...string) bool {
		return n.has(word) || cmp.Or(word, "none") == "none" && !slices.ContainsFunc(choices, n.has)
	}
	for _, agrees := range []bool{
		true, n.has(id.Precision), n.has(runner), n.has(cmp.Or(shortFramework[id.Framework], id.Framework)),
		n.multinode == id.Multinode, n.has("agentic") == id.Agentic,
		sameRole(n.roles[0], id.Prefill), sameRole(n.roles[1], id.Decode),
		said(id.SpecDecoding, "mtp", "draft_model"), said(id.KVOffloading, "offload"), said(id.KVBackend, "offload"),
	} {
		if agrees {
			score++
		}
	}
	return score
}

// Subject returns the one point or eval that a job measured, or nothing. Of those
// that its name fits alike it takes the heaviest load, the likeliest to fail again.
func Subject(jobName string, expected measure.Selection) (found measure.Selection) {
	name := parseJobName(jobName)
	best := []int{1}
	improves := func(id measure.Identity, runner string) bool {
		rank := []int{name.likeness(id, runner), id.Conc, id.ISL}
		if slices.Compare(rank, best) <= 0 {
			return false
		}
		best = rank
		return true
	}
	if name.eval() {
		for _, e := range expected.Evals {
			if improves(e.Identity, e.Runner) {
				found.Evals = []measure.Eval{e}
			}
		}
		return found
	}
	for _, p := range expected.Points {
		if improves(p.Identity, p.Runner) {
			found.Points = []measure.Point{p}
		}
	}
	return found
}

// GPUHours returns what the ended GPU jobs took: their duration times their GPUs.
func GPUHours(jobs []resource.Job, expected measure.Selection) (hours float64) {
	for _, job := range jobs {
		// A job that was cancelled in the queue has times too, but no runner.
		if !OnGPU(job.Name) || job.Runner == "" || job.Started.IsZero() || !job.Ended.After(job.Started) {
			continue
		}
		name := parseJobName(job.Name)
		id := measure.Identity{Multinode: name.multinode, Prefill: name.roles[0], Decode: name.roles[1]}
		id.Prefill.Workers = max(id.Prefill.Workers, 1)
		if found := Subject(job.Name, expected); found.Points != nil {
			id = found.Points[0].Identity
		} else if found.Evals != nil {
			id = found.Evals[0].Identity
		}
		hours += job.Ended.Sub(job.Started).Hours() * float64(id.GPUs())
	}
	return hours
}
