package config

import (
	"strings"
	"testing"
)

func TestALimitThatIsSetIsTheOnlyOneOnItsMetrics(t *testing.T) {
	// The limits on each point's throughput, latency and TPOT, then those on their medians. 0 is off.
	type limits [6]float64
	for text, want := range map[string]limits{
		"":                             {0.3, 8, 0.5, 0.1, 0.3, 0.1},
		"gate: {latency-loss: }":       {0.3, 8, 0.5, 0.1, 0.3, 0.1},
		"gate: {throughput-loss: 0.3}": {0.3, 8, 0.5, 0, 0.3, 0.1},
		"gate: {latency-loss: 0}":      {0.3, 0, 0, 0.1, 0, 0},
		"gate: {preset: every-point}":  {0.3, 0.1, 0, 0, 0, 0},
		"gate: {preset: every-point, latency-loss: 0.2}":              {0.3, 0.2, 0, 0, 0, 0},
		"gate: {throughput-loss: 0.5, latency-loss: 1}":               {0.5, 1, 0, 0, 0, 0},
		"gate: {throughput-loss: 0.5, typical-throughput-loss: 0.05}": {0.5, 8, 0.5, 0.05, 0.3, 0.1},
	} {
		config, err := load(t, t.TempDir(), text, nil)
		g := config.Policy.Gate
		got := limits{
			g.ThroughputLoss, g.LatencyLoss, g.TPOTLoss, g.TypicalThroughputLoss, g.TypicalLatencyLoss, g.TypicalTPOTLoss,
		}
		if err != nil || got != want {
			t.Errorf("%q: %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestALatencyFloorThatIsSetCoversTPOT(t *testing.T) {
	config, err := load(t, t.TempDir(), "", map[string]string{"NIGHTBUMP_NOISE_LATENCY_FLOOR": "0.05"})
	if noise := config.Policy.Noise; err != nil || noise.LatencyFloor != 0.05 || noise.TPOTFloor != 0 {
		t.Errorf("%+v, %v", noise, err)
	}
}

func TestAnUnknownPresetIsRefusedWithItsLine(t *testing.T) {
	_, err := load(t, t.TempDir(), "gate:\n  preset: strict\n", nil)
	if err == nil || !strings.Contains(err.Error(), `:2: gate.preset: must be typical or every-point, not "strict"`) {
		t.Errorf("got %v", err)
	}
}
