package registry_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/testkit/registrytest"
	"github.com/nightbump/nightbump/internal/testkit/sharedtest"
	"github.com/nightbump/nightbump/registry"
)

// The cases are model-labelled from InferenceX's history.
func TestReferenceSuccessors(t *testing.T) {
	var cases []struct {
		ID, Current, Want string
		Arch              string `json:"runner_arch"`
		Channel           registry.Channel
		Now               time.Time
		Tags              world
	}
	registrytest.ReadJSON(t, sharedtest.Path(t, "data/successors.json"), &cases)
	if len(cases) == 0 {
		t.Fatal("no cases")
	}
	for _, c := range cases {
		t.Run(c.ID, func(t *testing.T) {
			query := pin(t, c.Current)
			query.Arch, query.Channel = c.Arch, c.Channel
			wantSuccessor(t, resolveAll(t, mirrorOf(t, c.Tags.Registry()), c.Now, query)[0], c.Want)

			// Docker Hub's API takes other paths to the same answer.
			hub := newClient(t, registry.Options{Transport: (&registrytest.Internet{World: c.Tags, Allowance: 100}).Start(t)})
			wantSuccessor(t, resolveAll(t, hub, c.Now, query)[0], c.Want)
		})
	}
}

func TestEveryReferenceEverPinnedIsClassifiedOrRefused(t *testing.T) {
	data, err := os.ReadFile(sharedtest.Path(t, "data/images.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	var queries []registry.Query
	refused := 0
	for _, line := range strings.Split(strings.TrimSpace(string(data)), "\n")[1:] {
		text, _, _ := strings.Cut(line, "\t")
		ref, err := registry.ParseRef(text)
		if err == nil {
			queries = append(queries, registry.Query{Pin: ref})
			continue
		}
		refused++
		_, digest, hasDigest := strings.Cut(text, "@sha256:")
		if strings.Contains(text, ":") && (!hasDigest || len(digest) == 64) {
			t.Errorf("refused a sound reference: %v", err)
		}
	}
	unrelated := []image{on(1, "unrelated")}
	empty := world{"lmsysorg/sglang-rocm": unrelated}
	for _, q := range queries {
		empty[q.Pin.Repository()] = unrelated
	}
	custom := 0
	for i, r := range resolveAll(t, mirrorOf(t, empty.Registry()), now, queries...) {
		if r.Err != nil || r.Reason == "" {
			t.Errorf("%s: reason %q, error %v", queries[i].Pin, r.Reason, r.Err)
		}
		if r.Custom {
			custom++
		}
	}
	t.Logf("%d on a line, %d custom, %d refused", len(queries)-custom, custom, refused)
}
