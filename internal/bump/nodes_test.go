package bump_test

import (
	"testing"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
)

// askedNodes returns the nodes that each family's sweep asks a permit for. Admission counts them by the same function.
func askedNodes(t *testing.T, repo *inferencex.Repo) map[string]int {
	t.Helper()
	families := map[string][]string{}
	for _, pinned := range repo.Pins() {
		families[pinned.Family] = append(families[pinned.Family], pinned.Key)
	}
	asked := map[string]int{}
	for family, keys := range families {
		matrix := repotest.Must(repo.Matrix(keys, inferencex.Filter{}))(t)
		asked[family] = bump.NewRequest(1, "", matrix.Selection()).Nodes
	}
	return asked
}

func TestPermitAsksForTheNodesOfAdmission(t *testing.T) {
	asked := askedNodes(t, repotest.Must(inferencex.Load(repotest.E2E().FS()))(t))
	for family, want := range map[string]int{
		"dsv4-fp4-mi355x-vllm-agentic":      1,
		"owl-fp4-gb300-dynamo-vllm-agentic": 5, // its recipe's roles, services and dedicated node
		"owl-fp8-h200-dynamo-sglang":        3, // num-nodes
	} {
		if asked[family] != want {
			t.Errorf("%s asks for %d nodes, want %d", family, asked[family], want)
		}
	}
}

func TestPointStoredWithoutANodeCountAsksForItsGPUs(t *testing.T) {
	point := measure.Point{Identity: measure.Identity{
		Hardware: "gb200", Multinode: true, Prefill: measure.Role{Workers: 1, TP: 2}, Decode: measure.Role{Workers: 3, TP: 4},
	}}
	if got := bump.NewRequest(1, "", measure.Selection{Points: []measure.Point{point}}).Nodes; got != 4 {
		t.Errorf("14 GPUs on nodes of 4 ask for %d nodes", got)
	}
}
