package inferencex

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestClustersOfALabel(t *testing.T) {
	repo, err := Load(fstest.MapFS{
		"configs/runners.yaml": {Data: []byte(`labels:
  b200: [b200-cw_0, b200-dgxc_0, odd_1]
  b200-multinode: [b200-dgxc-slurm_7]
  cluster:b200-dgxc: [b200-dgxc_0]
  cluster:b200-nb: [odd_1]
`)},
		"configs/a-master.yaml": {Data: []byte("a: {runner: gb300-nv}\nb: {runner: 'cluster:mi325x-tw'}\n")},
	})
	if err != nil {
		t.Fatal(err)
	}
	clusters := repo.Clusters()
	for label, want := range map[string]string{
		"b200": "b200-cw b200-dgxc b200-nb", "b200-multinode": "b200-dgxc", "cluster:b200-nb": "b200-nb",
		"gb300-nv": "gb300-nv", "cluster:mi325x-tw": "mi325x-tw",
	} {
		if got := strings.Join(clusters[label], " "); got != want {
			t.Errorf("%s reaches %q, want %q", label, got, want)
		}
	}
}
