package sandbox_test

import (
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/nightbump/nightbump/internal/sandbox"
	st "github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
)

// cpuSeconds includes the git commands that have ended.
func cpuSeconds(b *testing.B) (total float64) {
	b.Helper()
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		if err := syscall.Getrusage(who, &usage); err != nil {
			b.Fatal(err)
		}
		total += float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
	}
	return total
}

// BenchmarkFamilies takes each of 200 families through two commits, a pull
// request, a smoke run and a sweep. Its figures include the client's share.
func BenchmarkFamilies(b *testing.B) {
	var heap runtime.MemStats
	before := cpuSeconds(b)
	for b.Loop() {
		w, err := sandbox.Start(b.Context(), sandbox.Options{Dir: b.TempDir(), Families: 200})
		if err != nil {
			b.Fatal(err)
		}
		bumpAll(b, w)
		runtime.GC()
		runtime.ReadMemStats(&heap)
		if err := w.Close(); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric((cpuSeconds(b)-before)/float64(b.N), "CPU-s/op")
	b.ReportMetric(float64(heap.HeapAlloc)/(1<<20), "live-MiB")
}

func bumpAll(b *testing.B, w *sandbox.World) {
	b.Helper()
	bot := st.Client{TB: b, API: w.GitHub, Repo: w.Repo, Token: w.BotToken}
	watcher := st.Client{TB: b, API: w.GitHub, Repo: w.Repo, Token: w.MaintainerToken} // with a quota of its own
	log, ends := watcher.File("main", changelog), w.RightEnds()
	for _, end := range ends {
		file := "configs/nvidia-master.yaml"
		if strings.HasPrefix(end.Runner, "cluster:mi") {
			file = "configs/amd-master.yaml"
		}
		opening := "\n" + end.Key + ":\n  image: "
		above, rest, _ := strings.Cut(watcher.File("main", "inferencex-e2e/"+file), opening)
		_, below, _ := strings.Cut(rest, "\n")
		branch := "bump/" + end.Key
		head := bot.Commit(branch, "Move the image", map[string]string{"inferencex-e2e/" + file: above + opening + end.Image + "\n" + below})
		pull := bot.Open(branch, true).Text("number")
		watcher.Get("git/trees/%s?recursive=1", head)
		bot.Dispatch("e2e-tests.yml", st.Object{"ref": head, "generate-cli-command": fmt.Sprintf("test-config --config-files %s --config-keys %s --smoke", file, end.Key)})
		watcher.Get("compare/main...%s", bot.Commit(branch, "Add the entry", map[string]string{changelog: log + entry(end.Key, "XXX")}))
		watcher.Get("pulls/%s", pull)
		bot.Label(pull, "full-sweep-fail-fast")
		watcher.Get("pulls?per_page=100")
		watcher.Get("actions/runs?per_page=100")
	}
	for i := range 3 * len(ends) { // the push of the entry starts a run too, which the label cancels
		run := watcher.Await(fmt.Sprint(40_000_000_001+i), "completed")
		if i%3 != 1 && run.Text("conclusion") != "success" {
			b.Fatalf("%s: %s", run.Text("display_title"), run.Text("conclusion"))
		}
		watcher.Want(http.StatusOK, http.MethodGet, run.Text("jobs_url"), nil)
	}
}
