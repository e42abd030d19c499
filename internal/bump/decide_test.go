package bump

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/results"
	"github.com/nightbump/nightbump/registry"
)

func TestAmendedCommitIsAPersons(t *testing.T) {
	ours := resource.Commit{SHA: "ours", Message: Signed("Update", pin.Change{}), AuthorEmail: "bot@example.com"}
	amended, plain := ours, ours
	amended.Committed, plain.Message = time.Unix(1, 0), "Update"
	for _, theirs := range []resource.Commit{amended, plain} {
		theirs.SHA = "theirs"
		if got, foreign := Authorship([]resource.Commit{theirs, ours}, "bot@example.com"); foreign != "theirs" || !slices.Equal(got, []string{"ours"}) {
			t.Errorf("%+v gave %q and %q", theirs, got, foreign)
		}
	}
}

func TestAcceptingALossAcceptsNoWrongAnswers(t *testing.T) {
	breach := func(rule results.Rule) results.Standing {
		return results.Standing{Breaches: []results.Breach{{Rule: rule}}}
	}
	slow := results.Assessment{Measured: true, Points: []results.PointResult{{Standing: breach(results.ThroughputLoss)}}}
	wrong := slow
	wrong.Evals = []results.EvalResult{{Standing: breach(results.EvalLoss)}}
	if accepted := BreachedRules(slow); Passes(slow, nil) || !Passes(slow, accepted) || Passes(wrong, accepted) || Passes(results.Assessment{}, accepted) {
		t.Errorf("with %q accepted, the wrong things pass", accepted)
	}
}

func TestOptionsKeepEachKeysSpelling(t *testing.T) {
	digest := func(n int) string { return "sha256:" + strings.Repeat(fmt.Sprint(n), 64) }
	build := func(n int) registry.Build {
		ref, _ := registry.ParseRef(fmt.Sprintf("a/b:%d@%s", n, digest(n)))
		return registry.Build{Ref: ref}
	}
	change := pin.Change{Moves: []pin.Move{
		{Key: "old", From: "a/b:1", To: "a/b:4", Digest: digest(4)},
		{Key: "newer", From: "a/b:2", To: "a/b:4@" + digest(4), Digest: digest(4)},
		{Key: "other", From: "c/d:1", To: "c/d:2", Digest: digest(9)},
	}}
	var got [][]string
	for _, option := range Options(change, change.Moves[0], map[string][]registry.Build{"a/b:1": {build(2), build(3)}, "a/b:2": {build(3)}}) {
		images := []string{option.Image}
		for _, move := range option.Moves {
			images = append(images, move.To)
		}
		got = append(got, images)
	}
	want := [][]string{{"a/b:2", "a/b:2", "c/d:2"}, {"a/b:3", "a/b:3", "a/b:3@" + digest(3), "c/d:2"}, {"a/b:4", "a/b:4", "a/b:4@" + digest(4), "c/d:2"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func FuzzRecord(f *testing.F) {
	f.Add("body", "a-->b", "\n<!-- nightbump:bump:1:")
	f.Fuzz(func(t *testing.T, body, family, noise string) {
		_, recorded := ChangeIn(noise)
		if _, marked := OutcomeIn(noise); (recorded || marked) && !strings.Contains(noise, markerOpen) {
			t.Errorf("found a marker in %q", noise)
		}
		change := pin.Change{Family: "f" + strings.ToValidUTF8(family, ""), Moves: []pin.Move{{Key: "k"}}}
		text := BodyMarker(change).On(body + noise)
		if got, found := ChangeIn(text + "\r\nP.S."); !found || !cmp.Equal(got, change) || BelowRecord(text+"\r\nP.S.") != "\r\nP.S." {
			t.Errorf("%q gave %+v", text, got)
		}
		if got, _ := OutcomeIn(OutcomeMarker(Failed).On("x" + noise)); got != Failed {
			t.Errorf("read the outcome %q", got)
		}
	})
}
