package monthtest

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/fleet"
	"github.com/nightbump/nightbump/internal/measure"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/target/inferencex"
	"github.com/nightbump/nightbump/internal/target/inferencex/holds"
	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
	"github.com/nightbump/nightbump/registry"
)

const oneDay = 24 * time.Hour

// opening is day 0, the date of the reference checkout.
var opening = time.Date(2026, time.August, 22, 0, 0, 0, 0, time.UTC)

func dayOf(t time.Time) int { return int(t.Truncate(oneDay).Sub(opening) / oneDay) }

// build is an image that is published as its day begins.
type build struct {
	registry.Build
	image string // without its digest
	day   int
}

func newBuild(tb testing.TB, image, line string, day int) build {
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Append(nil, line, " ", day)))
	return build{registry.Build{Ref: repotest.Must(registry.ParseRef(image))(tb).WithDigest(digest)}, image, day}
}

// track is a pin and the line that it follows.
type track struct {
	pin.Pin
	engine  string
	nightly bool
	pruned  bool    // its registry keeps a fortnight of it
	blocked bool    // the agent leaves it alone
	pinned  int     // the day on which the checkout's image was built
	builds  []build // that are newer, oldest first
}

// publishNightly gives the track a build for every day.
func (t *track) publishNightly(tb testing.TB, repository, line string) {
	t.nightly = true
	for day := t.pinned + 1; day < days; day++ {
		t.builds = append(t.builds, newBuild(tb, repository+":nightly-"+opening.AddDate(0, 0, day).Format("20060102"), line, day))
	}
}

func (t *track) gone(built, today int) bool { return t.pruned && today-built >= 14 }

// newer returns the builds that the registry has today of those after a day.
func (t *track) newer(than, today int) []build {
	after := func(day int) int {
		i, _ := slices.BinarySearchFunc(t.builds, day+1, func(b build, day int) int { return b.day - day })
		return i
	}
	builds := t.builds[min(after(than), after(today)):after(today)]
	for len(builds) > 0 && t.gone(builds[0].day, today) {
		builds = builds[1:]
	}
	return builds
}

func (t *track) behind(pinned, today int) int {
	if builds := t.newer(pinned, today); len(builds) > 0 {
		return builds[len(builds)-1].day - pinned
	}
	return 0
}

// setting is a repository and the images that will be published, whatever the seed.
type setting struct {
	tb       testing.TB
	repo     *inferencex.Repo
	tracks   []*track // a pin on no line has none
	byKey    map[string]*track
	families []string
	members  map[string][]*track
	built    map[string]int // the day, by digest
	specs    map[string]*spec
	// heavySmoke tries what the agent does not do: a smoke run that takes the heaviest point as well.
	heavySmoke bool
}

func newSetting(tb testing.TB, repo *inferencex.Repo, tracks []*track) *setting {
	s := &setting{tb: tb, repo: repo, tracks: tracks, byKey: map[string]*track{}, members: map[string][]*track{}, built: map[string]int{}, specs: map[string]*spec{}}
	for _, t := range tracks {
		t.blocked = repotest.Must(repo.Blocked(t.Key))(tb) != ""
		if s.members[t.Family] == nil {
			s.families = append(s.families, t.Family)
		}
		s.byKey[t.Key], s.members[t.Family] = t, append(s.members[t.Family], t)
		for _, b := range t.builds {
			s.built[b.Ref.Digest()] = b.day
		}
	}
	return s
}

// spec is what the repository says of a change. It turns on the keys that move, not on their images.
type spec struct {
	priced fleet.Proposal
	edited *inferencex.Repo // nil until a bump has prepared it
	smoke  measure.Selection
	sweep  measure.Selection
}

func (s *setting) price(moves []pin.Move) *spec {
	var keys []string
	for _, move := range moves {
		keys = append(keys, move.Key)
	}
	name := strings.Join(keys, " ")
	if s.specs[name] == nil {
		change := repotest.Must(s.repo.NewJointChange(moves))(s.tb)
		matrix := repotest.Must(s.repo.Matrix(change.Keys, inferencex.Filter{}))(s.tb)
		p := fleet.Proposal{Change: change, Sweep: matrix.Selection().GPUHours(), Smoke: s.smoke(s.repo, change).GPUHours()}
		demand := bump.NewRequest(0, bump.Sweep, matrix.Selection())
		p.Runners, p.Nodes = slices.Sorted(slices.Values(demand.Runners)), demand.Nodes
		p.Holds = repotest.Must(holds.Find(s.repo, change))(s.tb)
		s.specs[name] = &spec{priced: p}
	}
	return s.specs[name]
}

func (s *setting) withHeavySmoke() *setting {
	heavy := *s
	heavy.heavySmoke, heavy.specs = true, map[string]*spec{}
	return &heavy
}

func (s *setting) smoke(repo *inferencex.Repo, change pin.Change) measure.Selection {
	smoke := repotest.Must(repo.Smoke(change))(s.tb).Expected
	if !s.heavySmoke {
		return smoke
	}
	moved := slices.DeleteFunc(repotest.Must(repo.Sweep(change))(s.tb).Points, func(p measure.Point) bool {
		_, moves := bump.MoveOf(change, p.Key)
		return !moves
	})
	heaviest := slices.MaxFunc(moved, func(a, b measure.Point) int { return cmp.Or(a.Conc-b.Conc, b.GPUs()-a.GPUs()) })
	// One command must yield them all, which can bring other points along.
	runs := repotest.Must(repo.Remeasure(append(smoke.Points, heaviest), nil))(s.tb)
	smoke.Points = runs[0].Expected.Points
	return smoke
}

// prepare edits the checkout, always to each line's last build so that no month depends on another.
func (s *setting) prepare(change pin.Change) *spec {
	found := s.price(change.Moves)
	if found.edited == nil {
		change.Moves = slices.Clone(change.Moves)
		for i, move := range change.Moves {
			t := s.byKey[move.Key]
			change.Moves[i].From, change.Moves[i].To = t.Image, t.builds[len(t.builds)-1].image
		}
		found.edited = repotest.Must(s.repo.With(repotest.Must(s.repo.Apply(change))(s.tb)))(s.tb)
		found.smoke = s.smoke(found.edited, change)
		found.sweep = repotest.Must(found.edited.Sweep(change))(s.tb)
	}
	return found
}

func (s *setting) remeasure(of *spec, failing measure.Selection) (plans []measure.Selection) {
	evals := slices.Clone(failing.Evals)
	for i := range evals {
		pinned, _ := of.edited.Pin(evals[i].Key)
		evals[i].Image = pinned.Image
	}
	for _, plan := range repotest.Must(of.edited.Remeasure(failing.Points, evals))(s.tb) {
		plans = append(plans, plan.Expected)
	}
	return plans
}
