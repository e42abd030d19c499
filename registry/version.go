package registry

import (
	"regexp"
	"slices"
	"strconv"
)

// version holds four release numbers, then the stage, its number and the
// number of a .pre or .post, so that versions order as arrays do. The zero
// value is no version, and lower than any.
type version [7]int

const stageIndex = 4

// The stages of one release.
const (
	dev = iota + 1
	alpha
	beta
	releaseCandidate
	final
)

var (
	versionShape = regexp.MustCompile(
		`^v?(\d+)(?:\.(\d+))?(?:\.(\d+))?(?:\.(\d+))?(?:[-.]?(dev|alpha|a|beta|b|rc)\.?(\d*))?(?:[-.]?(?:pre|post)\.?(\d*))?$`)
	stages = map[string]int{"dev": dev, "a": alpha, "alpha": alpha, "b": beta, "beta": beta, "rc": releaseCandidate, "": final}
)

func parseVersion(text string) (version, bool) {
	match := versionShape.FindStringSubmatch(text)
	if match == nil {
		return version{}, false
	}
	var v version
	for i, part := range match[1:] {
		var err error
		if i == stageIndex {
			v[i] = stages[part]
		} else if part != "" {
			v[i], err = strconv.Atoi(part)
		}
		if err != nil {
			return version{}, false
		}
	}
	return v, true
}

func (v version) compare(other version) int { return slices.Compare(v[:], other[:]) }

func (v version) known() bool { return v != version{} }

func (v version) prerelease() bool { return v.known() && v[stageIndex] != final }
