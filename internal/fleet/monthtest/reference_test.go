package monthtest

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
	"github.com/nightbump/nightbump/internal/testkit/registrytest"
	"github.com/nightbump/nightbump/internal/testkit/sharedtest"
	"github.com/nightbump/nightbump/registry"
)

var (
	nightlyTag = regexp.MustCompile(`nightly|-mi\d+x-\d{8}$`)
	prunedTag  = regexp.MustCompile(`nightly-`)
)

// reference returns the real pins. The real resolver, asked about the reference
// registry, says which line each follows on a channel and when its releases come.
func reference(tb testing.TB, channel registry.Channel) *setting {
	repo := repotest.Must(inferencex.Load(os.DirFS(sharedtest.Path(tb, "inferencex/checkout"))))(tb)
	tb.Setenv("DOCKER_CONFIG", tb.TempDir())
	images, _ := registrytest.BenchWorld(tb)
	client := repotest.Must(registry.NewClient(registry.Options{Mirror: images.Registry().Start(tb), CacheDir: tb.TempDir()}))(tb)
	pins, firstPinned := repo.Pins(), firstPinned(tb)
	resolve := func(channel registry.Channel) []registry.Resolution {
		var queries []registry.Query
		for _, pin := range pins {
			queries = append(queries, registry.Query{Pin: repotest.Must(registry.ParseRef(pin.Image))(tb), Arch: pin.Arch, Channel: channel})
		}
		all := make([]registry.Resolution, len(pins))
		for i, found := range client.Resolve(tb.Context(), opening.AddDate(0, 3, 0), queries) {
			all[i] = repotest.Must(found, found.Err)(tb)
		}
		return all
	}
	own, asked := resolve(registry.Same), resolve(channel)

	var tracks []*track
	for i, pin := range pins {
		found := asked[i]
		if found.Successor == nil {
			found = own[i]
		}
		if found.Successor == nil {
			continue
		}
		built := own[i].PinBuilt
		if built.IsZero() {
			built = firstPinned[pin.Image]
		}
		if built.IsZero() {
			tb.Fatalf("%s cannot be dated", pin.Image)
		}
		t, newest := &track{Pin: pin, engine: found.Engine, pinned: dayOf(built)}, *found.Successor
		if nightlyTag.MatchString(newest.Tag()) {
			t.pruned = prunedTag.MatchString(newest.Tag())
			t.publishNightly(tb, newest.Repository(), newest.Digest())
		} else {
			releases := repotest.Must(client.Between(tb.Context(), repotest.Must(registry.ParseRef(pin.Image))(tb), newest, pin.Arch))(tb)
			t.publishReleases(tb, append(releases, registry.Build{Ref: newest, Built: found.SuccessorBuilt}))
		}
		tracks = append(tracks, t)
	}
	return newSetting(tb, repo, tracks)
}

// publishReleases leaves out a release that a higher version came before, as it is never the newest.
func (t *track) publishReleases(tb testing.TB, releases []registry.Build) {
	next := days
	for i := len(releases) - 1; i >= 0; i-- {
		release := releases[i]
		if release.Built.IsZero() {
			tb.Fatalf("%s cannot be dated", release.Ref)
		}
		if day := dayOf(release.Built); t.pinned < day && day < next {
			t.builds, next = append([]build{{release, release.Ref.WithDigest("").String(), day}}, t.builds...), day
		}
	}
}

// firstPinned dates the nightlies that their registry has deleted.
func firstPinned(tb testing.TB) map[string]time.Time {
	dates := map[string]time.Time{}
	for line := range strings.Lines(string(repotest.Must(os.ReadFile(sharedtest.Path(tb, "data/images.tsv")))(tb))) {
		if fields := strings.Split(line, "\t"); len(fields) > 1 {
			dates[fields[0]], _ = time.Parse(time.DateOnly, fields[1]) // the heading has none
		}
	}
	return dates
}
