package triage

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/results"
)

// clockSlack allows for times in whole seconds, from two services.
const clockSlack = 2 * time.Second

// serverLogsOf picks a job's server logs. An artifact names no job or attempt,
// so this goes by its time, and by its name unless that is hashed.
func serverLogsOf(job resource.Job, artifacts []results.Artifact) (results.Artifact, bool) {
	name := parseJobName(job.Name)
	prefix := "server_logs_"
	if name.multinode {
		prefix = "multinode_" + prefix
	} else if name.eval() {
		prefix = "eval_" + prefix
	}
	var named, hashed []results.Artifact
	for _, a := range artifacts {
		switch {
		case a.Expired || a.Open == nil || !strings.HasPrefix(a.Name, prefix) || !during(job, a.Created):
		case !strings.Contains(a.Name, "_conc"):
			hashed = append(hashed, a)
		case strings.Contains(a.Name+"_", strings.TrimSuffix("_conc"+strings.Join(name.concs, "x")+"_"+job.Runner, "_")+"_"):
			named = append(named, a)
		}
	}
	if named == nil && len(hashed) == 1 {
		return hashed[0], true
	} else if named == nil {
		return results.Artifact{}, false
	}
	return slices.MaxFunc(named, func(a, b results.Artifact) int {
		if order := name.partsIn(a.Name) - name.partsIn(b.Name); order != 0 {
			return order
		}
		return a.Created.Compare(b.Created)
	}), true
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
