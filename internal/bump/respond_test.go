package bump_test

import (
	"testing"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/measure"
)

func TestAModelThatCannotBeFetchedIsNoFaultOfImageOrCluster(t *testing.T) {
	refused := triage.Diagnosis{Class: triage.ModelAccess}
	settings := bump.Settings{RepairCommand: true, Bisect: true}
	settings.Limits.Repairs = 5
	if bump.ImagesFault(refused) || bump.ClustersFault(refused) {
		t.Error("the image or the cluster is blamed")
	}
	if remedies := bump.Remedies(refused, true, bump.Attempts{}, settings); remedies != nil {
		t.Errorf("tries %v", remedies)
	}
}

func TestWhichFailuresWarnOtherModels(t *testing.T) {
	failing := measure.Selection{Points: []measure.Point{{}}}
	for _, c := range []struct {
		diagnosis triage.Diagnosis
		modelOnly bool
	}{
		{triage.Diagnosis{Class: triage.Incompatible}, false},
		{triage.Diagnosis{Class: triage.ImageBug}, false},
		{triage.Diagnosis{Class: triage.ImageBug, Signature: triage.UnsupportedModel}, true},
		{triage.Diagnosis{Class: triage.OutOfMemory}, true},
	} {
		if got := bump.Blame(failing, "image", "digest", c.diagnosis).ModelOnly; got != c.modelOnly {
			t.Errorf("%+v: held against this model only: %t", c.diagnosis, got)
		}
	}
}
