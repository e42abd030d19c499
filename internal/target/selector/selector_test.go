package selector

import (
	"os"
	"testing"
	"testing/fstest"

	"github.com/nightbump/nightbump/internal/config"
)

func TestTheLayoutChoosesUnlessASettingDoes(t *testing.T) {
	inferenceX := fstest.MapFS{"configs/amd-master.yaml": {Data: []byte("a:\n  model-prefix: a\n")}}
	other := fstest.MapFS{"configs/redis-master.yaml": {Data: []byte("kind: Pod\n")}}
	for _, c := range []struct {
		files   fstest.MapFS
		env     map[string]string
		target  config.Target
		chinese bool
	}{
		{inferenceX, nil, config.InferenceX, true},
		{other, nil, config.Generic, false},
		{other, map[string]string{"NIGHTBUMP_TARGET": "Auto", "NIGHTBUMP_REPORT_CHINESE": "true"}, config.Generic, true},
		{inferenceX, map[string]string{"NIGHTBUMP_TARGET": "generic"}, config.Generic, false},
	} {
		settings, err := config.Load(os.DevNull, func(name string) string { return c.env[name] }, nil)
		got := Settle(settings, c.files)
		if err != nil || got.Target != c.target || got.Report.Chinese != c.chinese {
			t.Errorf("%v: %s, Chinese %t, %v", c.env, got.Target, got.Report.Chinese, err)
		}
		if checksOnly := New(got).UsualContract().ChecksOnly; checksOnly != (c.target == config.Generic) {
			t.Errorf("%s has ChecksOnly %t", c.target, checksOnly)
		}
	}
}
