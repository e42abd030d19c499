package plan_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/plan"
	"github.com/nightbump/nightbump/internal/testkit/registrytest"
	"github.com/nightbump/nightbump/internal/testkit/sharedtest"
	"github.com/nightbump/nightbump/registry"
)

func TestReferenceWorld(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	world, successors := registrytest.BenchWorld(t)
	reg := world.Registry()
	r := request(t, os.DirFS(sharedtest.Path(t, "inferencex/checkout")), reg, config.Default())
	r.Now = day(30).AddDate(0, 3, 0)
	check := func(t *testing.T, r plan.Request) {
		t.Helper()
		p := mustMake(t, r)
		got := candidates(p)
		for key, candidate := range got {
			got[key], _, _ = strings.Cut(candidate, "@")
		}
		if diff := cmp.Diff(successors, got); diff != "" || p.Failures() != nil {
			t.Errorf("failures %q\n%s", p.Failures(), diff)
		}
	}

	t.Run("through a mirror", func(t *testing.T) {
		check(t, r)
		cold := reg.TakeCounts()
		check(t, r)
		warm := reg.TakeCounts()
		t.Logf("cold %+v, warm %+v", cold, warm)
		if cold.Manifests > 200 || cold.Listings > len(world) || warm.Manifests+warm.Blobs > 0 {
			t.Error("too many requests")
		}
	})
	for _, channel := range []registry.Channel{registry.Same, registry.Nightly, registry.Release} {
		t.Run("within Docker Hub's anonymous allowance on "+string(channel), func(t *testing.T) {
			internet := &registrytest.Internet{World: world, Allowance: 100}
			r.Config.Channel = config.Channel(channel)
			direct := r
			var err error
			if direct.Client, err = registry.NewClient(registry.Options{Transport: internet.Start(t)}); err != nil {
				t.Fatal(err)
			}
			p := mustMake(t, direct)
			if diff := cmp.Diff(candidates(mustMake(t, r)), candidates(p)); diff != "" || p.Failures() != nil {
				t.Errorf("failures %q; against the mirror's answers:\n%s", p.Failures(), diff)
			}
			t.Logf("%d pulls, %d calls of the tags API", internet.Pulls.Load(), internet.APICalls.Load())
		})
	}
}

// BenchmarkPlan loads a checkout and plans it with no cache. It is the hard case
// for scaling: every pin is different, and every tag is on a line.
func BenchmarkPlan(b *testing.B) {
	for _, scale := range []int{1, 10} {
		pins, tags := 200*scale, 3000*scale
		b.Run(fmt.Sprintf("pins=%d/tags=%d", pins, tags), func(b *testing.B) {
			reg := registrytest.New()
			var entries []string
			for i := range tags {
				tag := fmt.Sprintf("v0.%d.0-cu12%d", i/4, i%4)
				reg.Add(vllm, registrytest.Image{Tag: tag, Created: day(1).Add(time.Duration(i) * time.Second)})
				if i%(tags/pins) == 0 {
					entries = append(entries, entry(fmt.Sprintf("m%d-b200", i), vllm+":"+tag))
				}
			}
			files := checkout(entries...)
			client, err := registry.NewClient(registry.Options{Mirror: reg.Start(b)})
			if err != nil {
				b.Fatal(err)
			}
			b.ReportAllocs()
			for b.Loop() {
				p := mustMake(b, plan.Request{Repo: load(b, files), Client: client})
				if want := fmt.Sprintf("%d pins: %[1]d to bump.", pins); p.Summary() != want {
					b.Fatalf("got %q, want %q", p.Summary(), want)
				}
			}
		})
	}
}
