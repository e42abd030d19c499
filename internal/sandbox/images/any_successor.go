package images

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/sandbox/bench"
)

var (
	// tagPart matches, in this order, a library's version, a date, a commit, a release and a build's number.
	tagPart = regexp.MustCompile(`(?:cuda|cu|rocm|py|python|torch|ubuntu|cann|sdk|gaudi|ubi|rhel)[-_]?[\d.]+|` +
		`(20\d\d-\d\d-\d\d|20\d{6}(?:\d{4})?\b)|\b([0-9a-f]{7,40})\b|` +
		`(?:\bv)?(\d{1,6}(?:\.\d{1,6})+)(?:[-.]?rc\.?\d+)?(?:\.?post\d+)?|\b[bv](\d{1,6})\b`)
	dateForms = map[int]string{len(dateForm): dateForm, len(clockForm): clockForm, len(time.DateOnly): time.DateOnly}
)

// AnySuccessors is Successors, and also gives one to each custom pin that has a version, a date or a commit.
func AnySuccessors(pins []Build, now time.Time, traits bench.Traits) []Build {
	successors, built := Successors(pins, now, traits), now.UTC().Add(-day)
	for _, pin := range pins {
		if slices.ContainsFunc(shapes, func(s shape) bool { return s.fits(pin) }) {
			continue
		}
		next := Build{Repository: pin.Repository, Created: built, NewStack: true, Traits: traits}
		next.Tag = nextTag(pin.Tag, highestNumbers(pins, pin.Repository), built)
		if next.Tag != pin.Tag && !slices.Contains(successors, next) {
			successors = append(successors, next)
		}
	}
	return successors
}

// nextTag keeps a tag's shape and flavour, and moves all else in it beyond highest.
func nextTag(tag string, highest [2]int, built time.Time) string {
	return tagPart.ReplaceAllStringFunc(tag, func(part string) string {
		groups := tagPart.FindStringSubmatch(part)
		switch date, commit, release, number := groups[1], groups[2], groups[3], groups[4]; {
		case date != "":
			return built.Format(dateForms[len(date)])
		case commit != "":
			return Commit(built.Format(dateForm))[:len(commit)]
		case release != "":
			numbers := strings.Split(release, ".")
			minor := strconv.Itoa(highest[1] + 1)
			if len(numbers[1]) == 2 { // as in 25.09
				minor = fmt.Sprintf("%02d", highest[1]+1)
			}
			prefix, _, _ := strings.Cut(part, release)
			return prefix + strconv.Itoa(highest[0]) + "." + minor + strings.Repeat(".0", len(numbers)-2)
		case number != "":
			return part[:1] + strconv.Itoa(highest[0]+1)
		default:
			return part
		}
	})
}

// highestNumbers returns the first two numbers of the latest release or build that is pinned from a repository.
func highestNumbers(pins []Build, repository string) (highest [2]int) {
	for _, pin := range pins {
		for _, groups := range tagPart.FindAllStringSubmatch(pin.Tag, -1) {
			var numbers [2]int
			_, _ = fmt.Sscanf(groups[3]+groups[4], "%d.%d", &numbers[0], &numbers[1]) // what is absent stays 0
			if pin.Repository == repository && slices.Compare(numbers[:], highest[:]) > 0 {
				highest = numbers
			}
		}
	}
	return highest
}
