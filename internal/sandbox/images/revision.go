package images

import (
	"regexp"
	"strings"

	"github.com/nightbump/nightbump/internal/sandbox/bench"
)

const shortestSHA = 7

// nightlyInTag tells a nightly that is named after a release from the release.
var nightlyInTag = regexp.MustCompile(`-20\d{6}$`)

// commit returns the engine commit that the image was built from.
func (b Build) commit() string { return (firstGroup(commitInTag, b.Tag) + Commit(b.Tag))[:40] }

// engine returns the name of the engine that the repository is a build of, or "".
func (b Build) engine() string {
	switch {
	case strings.HasPrefix(b.Repository, "vllm/"):
		return "vllm"
	case strings.HasPrefix(b.Repository, "lmsysorg/"), b.Repository == "rocm/sgl-dev":
		return "sglang"
	default:
		return ""
	}
}

// Revision finds a git tag or commit of an engine among all that was ever
// published, and returns the whole SHA and how its builds behave.
func (r *Registry) Revision(engine, rev string) (sha string, traits bench.Traits, found bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, b := range r.published {
		tagged := rev != "v" && rev == "v"+firstGroup(versionInTag, b.Tag) && !nightlyInTag.MatchString(b.Tag)
		if b.engine() == engine && (tagged || len(rev) >= shortestSHA && strings.HasPrefix(b.commit(), rev)) {
			return b.commit(), b.Traits, true
		}
	}
	return "", bench.Traits{}, false
}
