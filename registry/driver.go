package registry

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var driverLimitShape = regexp.MustCompile(`^\d{1,3}(?:\.\d{1,3}){0,2}$`)

func (q Query) checkDriverLimits() error {
	for _, limit := range []string{q.MaxCUDA, q.MaxROCm} {
		if limit != "" && !driverLimitShape.MatchString(limit) {
			return fmt.Errorf("the highest CUDA or ROCm must be a version such as 12.8, not %q", limit)
		}
	}
	return nil
}

// beyondDriver says why the runner's driver cannot run a build, or returns "".
// A build that does not state its CUDA or ROCm gets the benefit of the doubt.
func (r *search) beyondDriver(c candidate) (string, error) {
	if r.query.MaxCUDA == "" && r.query.MaxROCm == "" {
		return "", nil
	}
	// The tag alone often tells, which saves a pull.
	if why := r.query.exceededBy(stack(c.name, imageConfig{})); why != "" {
		return why, nil
	}
	config, err := r.configFor(address{c.at.repo, c.digest}, r.query.Arch)
	return r.query.exceededBy(stack(c.name, config)), c.unreadable(err)
}

// Exceeds says why a driver whose highest CUDA and ROCm are these cannot run
// the image, or returns "". An empty limit is none.
func (i Image) Exceeds(maxCUDA, maxROCm string) string {
	return Query{MaxCUDA: maxCUDA, MaxROCm: maxROCm}.exceededBy(i.Stack)
}

func (q Query) exceededBy(versions map[string]string) string {
	for _, limit := range []struct{ name, highest string }{{"CUDA", q.MaxCUDA}, {"ROCm", q.MaxROCm}} {
		if needed := versions[limit.name]; isAbove(needed, limit.highest) {
			return fmt.Sprintf("needs %s %s, above the driver's %s", limit.name, needed, limit.highest)
		}
	}
	return ""
}

// isAbove compares major and minor numbers, as patches need no newer driver.
// A limit of "12" admits every 12.x.
func isAbove(needed, highest string) bool {
	need, needKnown := parseVersion(releaseNumbers.FindString(needed))
	limit, limitKnown := parseVersion(highest)
	numbers := min(strings.Count(highest, ".")+1, 2)
	return needKnown && limitKnown && slices.Compare(need[:numbers], limit[:numbers]) > 0
}
