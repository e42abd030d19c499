package check_test

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/engine/preflight"
	"github.com/nightbump/nightbump/internal/report"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/target/inferencex/check"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
	"github.com/nightbump/nightbump/internal/testkit/sharedtest"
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
	expected := regexp.MustCompile(`is blocked|runs rebuild-deepep\.sh|installs Dynamo|points more than once`)
	for _, pin := range base.Pins() {
		t.Run(pin.Key, func(t *testing.T) {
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

			posted := bump.Bump{Change: change, Images: []preflight.Pair{{From: pin.Image, To: image}}}
			findings := must(check.Offline(check.Bump{
				Base: base.FS(), Head: must(base.With(files))(t).FS(), PR: 42, RepoURL: home,
				Title: must(renderer.Title(posted))(t), Body: must(renderer.Body(posted))(t),
			}))(t)
			for _, f := range findings {
				if !f.Warning || !expected.MatchString(f.Message) {
					t.Error(f)
				}
			}
		})
	}
}

// TestRealPullRequests checks the opening text of five public threads against
// the images that each bump moved between.
func TestRealPullRequests(t *testing.T) {
	const atom = "rocm/atom:rocm7.2.%s_ubuntu24.04_py3.12_pytorch_release_2.10.0_atom%s"
	post := fmt.Sprintf(atom, "2", "0.1.2.post")
	for file, c := range map[string]struct {
		from, to string
		want     []string
	}{
		"reference-pr": {
			"vllm/vllm-openai-rocm:nightly-e9757321527ca1ecd514c07c1418dd2c53da3d19",
			"vllm/vllm-openai-rocm:nightly-5d35ce3934a7804b298559d2d99eec33792e1eb9", nil,
		},
		"sglang-repository-move": {"lmsysorg/sglang:v0.5.16-rocm720-mi30x", "lmsysorg/sglang-rocm:v0.5.19-rocm720-mi30x-20260907", nil},
		"sglang-three-keys":      {"lmsysorg/sglang:v0.5.2-rocm7.0.0-mi35x", "lmsysorg/sglang:v0.5.5.post3-rocm700-mi35x", nil},
		"atom-empty-changelog":   {oldSGLang, post, nil},
		"atom-release-to-nightly": {post, fmt.Sprintf(atom, "3", "20260511"), []string{
			"(body):6: error: the text names rocm/atom-dev:nightly_202605111702", "(body):23: error: the text names rocm/atom:rocm7.1.1",
		}},
	} {
		t.Run(file, func(t *testing.T) {
			thread := string(must(os.ReadFile(sharedtest.Path(t, "examples/"+file+".txt")))(t))
			opening, _, _ := strings.Cut(thread, "\n[github-actions]")
			base := repotest.Configs().Swap(t, amd, oldSGLang, c.from)
			bump := bumpOf(base, bumped(t, base, fox, c.to))
			bump.Title, bump.Body, _ = strings.Cut(opening, "\n")
			expect(t, must(check.Offline(bump))(t), c.want...)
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
