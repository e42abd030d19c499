package jobs

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/results"
)

// clockSlack allows for times in whole seconds, from two services.
const clockSlack = 2 * time.Second

var (
	// cutStem is a name that the inferencex-e2e/ layout has cut to 99 bytes and ended with a hash.
	cutStem = regexp.MustCompile(`^(.{99})-[0-9a-f]{20}$`)
	// Fields of a stem: each captures its value, and the separator after it unless the cut came first.
	concsInStem    = regexp.MustCompile(`_conc([\dx]*)(_|$)`)
	tpInStem       = regexp.MustCompile(`(?:_|prefill-)tp(\d*)(-|$)`)
	decodeTPInStem = regexp.MustCompile(`_decode-tp(\d*)(-|$)`)
)

// ServerLogs picks a job's server logs. An artifact names no job or attempt,
// so this goes by its time, and by as much of its name as is not cut off or hashed.
func ServerLogs(job resource.Job, artifacts []results.Artifact) (results.Artifact, bool) {
	name := parseJobName(job.Name)
	prefix := "server_logs_"
	if name.multinode {
		prefix = "multinode_" + prefix
	} else if name.eval() {
		prefix = "eval_" + prefix
	}
	var named, cut, hashed []results.Artifact
	for _, a := range artifacts {
		stem, isLog := strings.CutPrefix(a.Name, prefix)
		kept := cutStem.FindStringSubmatch(stem)
		switch {
		case !isLog || a.Expired || a.Open == nil || !during(job, a.Created):
		case strings.Contains(stem+"_", strings.TrimSuffix("_conc"+strings.Join(name.concs, "x")+"_"+job.Runner, "_")+"_"):
			named = append(named, a)
		case kept != nil:
			if name.allows(kept[1], job.Runner) {
				cut = append(cut, a)
			}
		case !strings.Contains(stem, "_conc"):
			hashed = append(hashed, a)
		}
	}
	switch {
	case named != nil:
		return name.likeliest(named), true
	case cut != nil:
		return name.likeliest(cut), true
	case len(hashed) == 1:
		return hashed[0], true
	}
	return results.Artifact{}, false
}

// allows reports whether the start of a stem says nothing that the job's name and runner contradict.
func (n jobName) allows(start, runner string) bool {
	model, _, _ := strings.Cut(start, "_")
	agrees := func(field *regexp.Regexp, want string) bool {
		match := field.FindStringSubmatch(start)
		if match == nil {
			return true
		}
		if wasCut := match[2] == ""; wasCut {
			return strings.HasPrefix(want, match[1])
		}
		return match[1] == want
	}
	hasDecode := n.roles[1].TP > 0
	_, tail, _ := strings.Cut(start, "_spec-")
	_, tail, _ = strings.Cut(tail, "_conc")
	_, runnerStart, _ := strings.Cut(tail, "_")
	return n.has(model) && agrees(concsInStem, strings.Join(n.concs, "x")) && agrees(tpInStem, strconv.Itoa(n.roles[0].TP)) &&
		(!hasDecode || agrees(decodeTPInStem, strconv.Itoa(n.roles[1].TP))) && strings.HasPrefix(runner, runnerStart)
}

// likeliest takes, of the artifacts that fit the job's shape best, the last: a job uploads its logs as it ends.
func (n jobName) likeliest(artifacts []results.Artifact) results.Artifact {
	return slices.MaxFunc(artifacts, func(a, b results.Artifact) int {
		return cmp.Or(n.partsIn(a.Name)-n.partsIn(b.Name), a.Created.Compare(b.Created))
	})
}

func during(job resource.Job, at time.Time) bool {
	return at.IsZero() || !at.Before(job.Started.Add(-clockSlack)) && (job.Ended.IsZero() || !at.After(job.Ended.Add(clockSlack)))
}

// partsIn counts how much of the job's shape an artifact's name has.
func (n jobName) partsIn(artifact string) (count int) {
	role := n.roles[0]
	for _, part := range []string{
		fmt.Sprintf("tp%d-", role.TP), fmt.Sprintf("-ep%d-", role.EP), fmt.Sprintf("-dpa%t", role.DPAttention),
		fmt.Sprintf("_decode-tp%d-", n.roles[1].TP), fmt.Sprintf("_%dk%dk_", n.isl/1024, n.osl/1024),
	} {
		if strings.Contains(artifact, part) {
			count++
		}
	}
	if strings.Contains(artifact, "_spec-none") != (n.has("mtp") || n.has("draft_model")) {
		count++
	}
	return count
}
