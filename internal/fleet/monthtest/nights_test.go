package monthtest

import (
	"encoding/csv"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/nightbump/nightbump/internal/target/inferencex/repotest"
	"github.com/nightbump/nightbump/internal/testkit/sharedtest"
)

// slowBuilds counts builds, and holds the losses of those that are slow.
type slowBuilds struct {
	builds      int
	whole, part []float64 // at most of the points, and at only a few
	atHighest   int       // the partial ones that are worst at the highest concurrency
}

func (s slowBuilds) share() float64 { return float64(len(s.whole)+len(s.part)) / float64(s.builds) }

func (s slowBuilds) partShare() float64 {
	return float64(len(s.part)) / float64(len(s.whole)+len(s.part))
}

type nightPoint struct {
	lengths string
	conc    int
}

// night is one setup's throughput at each point.
type night map[nightPoint]float64

// atomNights returns each setup's nights, oldest first.
func atomNights(t *testing.T) (setups [][]night) {
	data := repotest.Must(os.ReadFile(sharedtest.Path(t, "data/atom-nights.csv")))(t)
	byDate := map[string]map[string]night{}
	for _, row := range repotest.Must(csv.NewReader(strings.NewReader(string(data))).ReadAll())(t)[1:] {
		setup, date := row[0], row[1]
		if byDate[setup] == nil {
			byDate[setup] = map[string]night{}
		}
		if byDate[setup][date] == nil {
			byDate[setup][date] = night{}
		}
		point := nightPoint{row[2] + "/" + row[3], repotest.Must(strconv.Atoi(row[4]))(t)}
		byDate[setup][date][point] = repotest.Must(strconv.ParseFloat(row[5], 64))(t)
	}
	for _, dates := range byDate {
		var nights []night
		for _, date := range slices.Sorted(maps.Keys(dates)) {
			nights = append(nights, dates[date])
		}
		setups = append(setups, nights)
	}
	return setups
}

// add sets a night beside the median of those just before it, as the data has no labels.
func (s *slowBuilds) add(tonight night, before []night) {
	var losses []float64
	var worst float64
	var worstConc, highestConc int
	for point, throughput := range tonight {
		var earlier []float64
		for _, n := range before {
			if n[point] > 0 {
				earlier = append(earlier, n[point])
			}
		}
		if 2*len(earlier) <= len(before) {
			continue
		}
		loss := 1 - throughput/median(earlier)
		losses, highestConc = append(losses, loss), max(highestConc, point.conc)
		if loss > worst {
			worst, worstConc = loss, point.conc
		}
	}
	if len(losses) < 4 {
		return
	}
	s.builds++
	switch {
	case median(losses) > leastLoss:
		s.whole = append(s.whole, median(losses))
	case worst > leastPointLoss:
		s.part = append(s.part, worst)
		if worstConc == highestConc {
			s.atHighest++
		}
	}
}

func TestWorldSlowsBuildsAsRealNightliesDo(t *testing.T) {
	var atom slowBuilds
	for _, nights := range atomNights(t) {
		for i := 3; i < len(nights); i++ {
			atom.add(nights[i], nights[max(i-5, 0):i])
		}
	}

	s := fixture(t)
	s.tracks = s.tracks[:1]
	var simulated slowBuilds
	for _, w := range worldsOf(s, 1000) {
		for day := range days {
			simulated.builds++
			faults := w.between(s.tracks[0].Key, s.tracks[0].pinned, day)
			i := slices.IndexFunc(faults, func(f *fault) bool { return !f.drift && f.symptom == slows })
			if i >= 0 && faults[i].onePoint {
				simulated.part = append(simulated.part, faults[i].loss)
			} else if i >= 0 {
				simulated.whole = append(simulated.whole, faults[i].loss)
			}
		}
	}

	t.Logf("of %d real nights, %d are slow as a whole and %d in part, %d of those at the highest concurrency",
		atom.builds, len(atom.whole), len(atom.part), atom.atHighest)
	for _, c := range []struct {
		what                       string
		atom, simulated, tolerance float64
	}{
		{"the share of slow builds", atom.share(), simulated.share(), 0.012},
		{"the share of them that is partial", atom.partShare(), simulated.partShare(), 0.08},
		{"the median loss of a whole build", median(atom.whole), median(simulated.whole), 0.05},
		{"the median loss of a part", median(atom.part), median(simulated.part), 0.05},
	} {
		t.Logf("%s: %.3f real, %.3f simulated", c.what, c.atom, c.simulated)
		if math.Abs(c.atom-c.simulated) > c.tolerance {
			t.Errorf("%s is off by more than %v", c.what, c.tolerance)
		}
	}
}
