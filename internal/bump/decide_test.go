package bump

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/results"
	"github.com/nightbump/nightbump/registry"
)

func TestMergeLinesJoinsEditsOfDifferentLines(t *testing.T) {
	sides := rapid.SliceOfN(rapid.IntRange(0, 3), 1, 30)
	for seed := range 300 {
		var base, ours, theirs, both strings.Builder
		clash := false
		for i, side := range sides.Example(seed) {
			line := func(changed bool, by string) string {
				if !changed {
					by = ""
				}
				return fmt.Sprintf("line %d%s\nkept %[1]d\n", i, by)
			}
			base.WriteString(line(false, ""))
			ours.WriteString(line(side&1 != 0, " ours"))
			theirs.WriteString(line(side&2 != 0, " theirs"))
			both.WriteString(line(side != 0, []string{"", " ours", " theirs", ""}[side]))
			clash = clash || side == 3
		}
		got, clean := MergeLines([]byte(base.String()), []byte(ours.String()), []byte(theirs.String()))
		if clean == clash || clean && string(got) != both.String() {
			t.Fatalf("seed %d: clean %t, clash %t:\n%s", seed, clean, clash, got)
		}
	}
}

func TestCarryEntry(t *testing.T) {
	for _, test := range []struct{ branch, main, want string }{
		{"a\n\nours\n", "a\n\nb\n", "a\n\nb\n\nours\n"},
		{"a\n\nours\n", "a\n\nb\n\n", "a\n\nb\n\nours\n"},
		{"a\n\nours\n", "a\n\nb", "a\n\nb\n\nours\n"},
		{"A\n\nours\n", "a\n\nb\n", ""},
	} {
		if got, ok := CarryEntry([]byte("a\n"), []byte(test.branch), []byte(test.main)); string(got) != test.want || ok != (test.want != "") {
			t.Errorf("%q over %q gave %q, %t", test.branch, test.main, got, ok)
		}
	}
}

func TestSignOff(t *testing.T) {
	for _, test := range []struct {
		comment resource.Comment
		want    string
	}{
		{resource.Comment{Author: "m", Association: "MEMBER", Body: "Good.\r\n/reuse-sweep-run\r\n"}, "m"},
		{resource.Comment{Author: "m", Association: "OWNER", Body: "As a PR reviewer and CODEOWNER, I have checked:"}, "m"},
		{resource.Comment{Author: "m", Association: "MEMBER", Body: "Should I `/use 12`?"}, ""},
		{resource.Comment{Author: "passer-by", Association: "NONE", Body: "/use 12"}, ""},
		{resource.Comment{Author: "bot", Association: "MEMBER", Body: "/use 12"}, ""},
		{resource.Comment{Author: "bot", Association: "MEMBER", Body: "I share the login.\n/use 12"}, "bot"},
	} {
		if got := SignedOffBy([]resource.Comment{test.comment}, "bot"); got != test.want {
			t.Errorf("%+v gave %q", test.comment, got)
		}
	}
}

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
