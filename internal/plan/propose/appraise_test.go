package propose

import (
	"os"
	"testing"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/fleet"
	"github.com/nightbump/nightbump/internal/plan"
	"github.com/nightbump/nightbump/internal/target/inferencex/adapter"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
	"github.com/nightbump/nightbump/internal/testkit/sharedtest"
)

// appraiseAll takes every pin of InferenceX's real tree for stale.
func appraiseAll(tb testing.TB) (proposals []fleet.Proposal, clusters map[string][]string) {
	repo := repotest.Must(adapter.Target{}.Load(os.DirFS(sharedtest.Path(tb, "inferencex/checkout"))))(tb)
	var found plan.Plan
	for _, pin := range repo.Pins() {
		found.Pins = append(found.Pins, plan.Pin{
			Key: pin.Key, Family: pin.Family, Status: plan.Stale, Current: pin.Image, Candidate: new("engine/image:next"), Digest: new("sha256:0"),
		})
	}
	proposer := Proposer{Config: config.Default(), Repo: repo}
	for _, proposal := range repotest.Must(found.Proposals(repo))(tb) {
		proposals = append(proposals, repotest.Must(proposer.Appraise(proposal))(tb))
	}
	return proposals, repo.Clusters()
}

func TestEveryRealFamilyHasAPriceAndACluster(t *testing.T) {
	t.Parallel()
	proposals, clusters := appraiseAll(t)
	total, large, held := 0.0, 0, 0
	for _, p := range proposals {
		if p.Problem != "" || p.Smoke <= 0 || p.Sweep <= 0 || p.Nodes < 1 || len(clusters[p.Runners[0]]) == 0 || p.Subjects[0].RolledBack {
			t.Errorf("%s: %+v", p.Change.Family, p)
		}
		if total += p.Smoke + p.Sweep; p.Smoke+p.Sweep > config.Default().Limits.GPUHoursPerDay {
			large++
		}
		if p.Holds != nil {
			held++
		}
	}
	t.Logf("%d families take %.0f GPU hours; %d are too large, and %d held", len(proposals), total, large, held)
}

func BenchmarkAppraiseRealFamilies(b *testing.B) {
	for b.Loop() {
		appraiseAll(b)
	}
}
