package check_test

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/check"
	"github.com/nightbump/nightbump/internal/inferencex"
	"github.com/nightbump/nightbump/internal/report"
	"github.com/nightbump/nightbump/internal/sharedtest"
	"github.com/nightbump/nightbump/registry"
)

// sharingRecipes are the two real keys that can only move together.
const sharingRecipes = "dsv4-fp4-gb200-dynamo-vllm-mtp2*"

var imageField = regexp.MustCompile(`\b(image|container): `)

// TestEveryRealKey edits each key, compares the files line by line, and checks
// the result under the title and body that the agent would post.
func TestEveryRealKey(t *testing.T) {
	base := must(inferencex.Load(os.DirFS(sharedtest.Path(t, "inferencex/checkout"))))(t)
	renderer := must(report.New(report.Options{Bot: "nightbump", Chinese: true}))(t)
	for _, pin := range base.Pins() {
		t.Run(pin.Key, func(t *testing.T) {
			t.Parallel()
			old := must(registry.ParseRef(pin.Image))(t)
			image := strings.Replace(old.WithDigest("").String(), ":"+old.Tag(), ":"+old.Tag()+".1", 1)
			pairs := []string{pin.Key, image}
			if strings.HasPrefix(pin.Key, strings.TrimSuffix(sharingRecipes, "*")) {
				pairs = nil
				for _, sharing := range must(base.Select([]string{sharingRecipes}))(t) {
					pairs = append(pairs, sharing.Key, image)
				}
			}
			change, files := edit(t, base, pairs...)
			for path, data := range files {
				was := string(must(fs.ReadFile(base.FS(), path))(t))
				if path == changelog {
					if !strings.HasPrefix(string(data), was) {
						t.Error("the changelog lost its prefix")
					}
				} else if changed := changedImageLines(t, was, string(data), old, image); path == pin.File && changed != len(change.Moves) {
					t.Errorf("%d lines of %s changed", changed, path)
				}
			}

			posted := report.Bump{Change: change, Images: []report.ImagePair{{From: pin.Image, To: image}}}
			findings := must(check.Offline(check.Bump{
				Base: base.FS(), Head: must(base.With(files))(t).FS(), PR: 42, RepoURL: home,
				Title: must(renderer.Title(posted))(t), Body: must(renderer.Body(posted))(t),
			}))(t)
			for _, f := range findings {
				if !f.Warning || !strings.Contains(f.Message, "is blocked") {
					t.Error(f)
				}
			}
		})
	}
}

// changedImageLines counts the lines that differ, which may do so only in an image field.
func changedImageLines(t *testing.T, was, now string, old registry.Ref, image string) (count int) {
	t.Helper()
	before, after := strings.Split(was, "\n"), strings.Split(now, "\n")
	if len(before) != len(after) {
		t.Fatalf("%d lines became %d", len(before), len(after))
	}
	slashed := strings.NewReplacer("#", "/").Replace
	swap := strings.NewReplacer(old.String(), image, slashed(old.String()), slashed(image))
	for i, line := range before {
		if line == after[i] {
			continue
		}
		if count++; after[i] != swap.Replace(line) || !imageField.MatchString(line) {
			t.Errorf("%q became %q", line, after[i])
		}
	}
	return count
}
