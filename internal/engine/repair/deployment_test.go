package repair

import (
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/pin"
)

const compose = `x-shared: &shared
  environment:
    - VLLM_OLD=1
services:
  chat:
    <<: *shared
    image: vllm/vllm-openai:v1
    command:
      - --idle
      - --disable-log-requests
      - --max-model-len=4096
      - --gpu-memory-utilization
      - "0.9"
    ports: ["80:80"]
  embed:
    <<: *shared
    image: vllm/vllm-openai:v1
    command: --idle --disable-log-requests
`

// composeRepo has the keys chat and embed, which are the services of one file.
type composeRepo struct{}

func (composeRepo) FS() fs.FS { return fstest.MapFS{"compose.yaml": {Data: []byte(compose)}} }

func (composeRepo) Pins() []pin.Pin { return []pin.Pin{{Key: "chat"}, {Key: "embed"}} }

func (composeRepo) Pin(key string) (pin.Pin, bool) { return pin.Pin{Key: key}, true }

func (composeRepo) LaunchPlaces(key string) ([]launch.Place, error) {
	line := map[string]int{"chat": 7, "embed": 17}[key]
	return []launch.Place{{File: "compose.yaml", Format: launch.YAML, Line: line}}, nil
}

func moving(keys ...string) (change pin.Change) {
	for _, key := range keys {
		change.Moves = append(change.Moves, pin.Move{Key: key, To: "vllm/vllm-openai:v2"})
	}
	return change
}

func TestDeploymentRepairs(t *testing.T) {
	var (
		invert = launch.Edit{Op: launch.Rename, Kind: launch.Flag, Name: "--disable-log-requests", NewName: "--no-enable-log-requests"}
		drop   = launch.Edit{Op: launch.Remove, Kind: launch.Flag, Name: "--idle"}
		lower  = launch.Edit{Op: launch.Lower, Kind: launch.Flag, Name: "--gpu-memory-utilization", Value: "0.05"}
		both   = launch.Edit{Op: launch.Copy, Kind: launch.Variable, Name: "VLLM_OLD", NewName: "VLLM_NEW"}
	)
	repaired := func(change pin.Change, edits ...launch.Edit) string {
		patch, err := Mechanical(composeRepo{}, change, edits)
		require.NoError(t, err)
		return patch.Refusal + string(patch.Files["compose.yaml"])
	}
	assert.Equal(t, strings.Replace(compose, invert.Name, invert.NewName, 1), repaired(moving("chat"), invert))
	assert.Equal(t, strings.NewReplacer(
		invert.Name, invert.NewName, "      - --idle\n", "", "--idle ", "", "0.9", "0.85", "VLLM_OLD=1\n", "VLLM_OLD=1\n    - VLLM_NEW=1\n",
	).Replace(compose), repaired(moving("chat", "embed"), drop, invert, lower, both))
	assert.Equal(t, "compose.yaml: shared with keys on other images (embed)", repaired(moving("chat"), both))
}

func TestTheGuardRefusesMoreThanADeploymentsSettings(t *testing.T) {
	for _, c := range []struct {
		old, now string
		want     rule
	}{
		{"80:80", "81:80", ruleOther},
		{"command: --idle", "command: --busy", ruleOther}, // the other service's
		{"openai:v1", "openai:v3", ruleImage},
		{"4096", "1024", ruleWorkload},
		{`"0.9"`, `"0.9" # lowered`, ruleOther},
		{"    ports", "  ports: [", ruleUnreadable},
	} {
		after := []byte(strings.Replace(compose, c.old, c.now, 1))
		found, err := judge(composeRepo{}, moving("chat"), map[string][]byte{"compose.yaml": after})
		require.NoError(t, err)
		assert.True(t, slices.ContainsFunc(found, func(v violation) bool { return v.Rule == c.want }), "%s: %v", c.now, found)
	}
}
