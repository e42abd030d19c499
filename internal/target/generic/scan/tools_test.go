package scan_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The tools that really read these files must show the new image, and no other difference.
func TestRealToolsShowOnlyTheNewImage(t *testing.T) {
	for name, command := range map[string][]string{
		"chart":     {"helm", "template", "release", "."},
		"kustomize": {"kustomize", "build", "overlay"},
		"compose":   {"docker-compose", "--project-name", "test", "config"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := exec.LookPath(command[0]); err != nil {
				t.Skipf("skipped: %s is not installed", command[0])
			}
			render := func(files tree) string {
				cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
				cmd.Dir, cmd.Stderr, cmd.Env = files.write(t), os.Stderr, []string{"HOME=" + t.TempDir()}
				out, err := cmd.Output()
				must(t, err)
				return string(out)
			}
			files := fixture(t, name)
			result := scanned(t, files.fs())
			next := strings.NewReplacer("0.9.0", "0.12.0", "1.9.1", "1.10", oldDigest, newDigest).Replace
			edited, after, err := result.Edit(movesOfAll(result, next))
			must(t, err)
			got := render(files.with(edited))
			if diff := cmp.Diff(next(render(files)), got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			for i, p := range after.Pins {
				if p.Image == result.Pins[i].Image || !strings.Contains(got, strings.TrimPrefix(p.Image, "docker.io/")) {
					t.Errorf("%s is not a new image in:\n%s", p.Image, got)
				}
			}
		})
	}
}
