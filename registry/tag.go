package registry

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// tag is what the text of a tag says, read by the row that it fits.
type tag struct {
	row         *row
	name        string
	version     version
	versionText string
	number      version   // a version that does not rank the tag
	built       time.Time // the tag's date; for a tag without one, zero until its image is read
	flavour     flavour
	arch        string
	commit      string
	legacy      bool
}

// flavour is the sorted parts of a tag that a successor must share, joined by
// spaces, which no tag holds.
type flavour string

func (f flavour) without(part string) flavour {
	parts := slices.DeleteFunc(strings.Fields(string(f)), func(p string) bool { return p == part })
	return flavour(strings.Join(parts, " "))
}

func (f flavour) String() string { return cmp.Or(strings.ReplaceAll(string(f), " ", "+"), "default") }

func (r *row) parse(name string) (tag, bool) {
	match := r.shape.FindStringSubmatch(name)
	if match == nil || !validTag(name) {
		return tag{}, false
	}
	t := tag{row: r, name: name}
	var parts []string
	for i, group := range r.shape.SubexpNames() {
		text, ok := match[i], true
		if text == "" {
			continue
		}
		switch group {
		case "version":
			t.versionText = text
			t.version, ok = parseVersion(text)
		case "number":
			t.number, ok = parseVersion(text)
		case "date":
			t.built, ok = parseDate(text)
		case "flavour":
			parts = append(parts, cmp.Or(r.Aliases[text], text))
		case "arch":
			t.arch = text
		case "commit":
			t.commit = text
		case "legacy":
			t.legacy = true
		}
		if !ok {
			return tag{}, false
		}
	}
	slices.Sort(parts)
	t.flavour = flavour(strings.Join(parts, " "))
	return t, r.Order == byTime || t.version.known()
}

// parseDate reads YYYYMMDD[HH[MM[SS]]], whatever stands between the digits.
func parseDate(text string) (time.Time, bool) {
	const layout = "20060102150405"
	digits := strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, text)
	if len(digits) < len("20060102") || len(digits) > len(layout) || len(digits)%2 != 0 {
		return time.Time{}, false
	}
	date, err := time.Parse(layout[:len(digits)], digits)
	return date, err == nil
}

func (t tag) String() string { return t.row.repo.String() + ":" + t.name }

// ranked reports whether enough is known of the tag to place it in its line.
func (t tag) ranked() bool { return t.row.Order == byVersion || !t.built.IsZero() }

// statesLowerVersion reports whether both tags state a version, and t's is the lower.
func (t tag) statesLowerVersion(than tag) bool {
	own, other := cmp.Or(t.version, t.number), cmp.Or(than.version, than.number)
	return own.known() && own.compare(other) < 0
}

// compareRank orders two ranked tags of one line, oldest first.
func compareRank(a, b tag) int {
	if a.row.Order == byVersion {
		return a.version.compare(b.version)
	}
	return cmp.Or(a.built.Compare(b.built), a.version.compare(b.version))
}

// criteria is all that a pin's tag asks of its successors. Many pins have the same criteria.
type criteria struct {
	own        *row
	channel    Channel
	flavour    flavour
	arch       string
	prerelease bool
}

func (t tag) criteria(channel Channel) criteria {
	return criteria{own: t.row, channel: channel, flavour: t.flavour, arch: t.arch, prerelease: t.version.prerelease()}
}

// admits reports whether a tag is of a kind that can be a successor, flavour aside.
func (w criteria) admits(t tag) bool {
	if t.legacy || t.arch != "" && t.arch != w.arch {
		return false
	}
	if t.row.Channel == Release && t.version.prerelease() {
		return t.row.Prereleases == always || t.row.Prereleases == whenPinned && w.prerelease
	}
	return true
}

// matches reports whether a tag has the pin's flavour, by name or by default.
// A tag whose build time is not known yet gets the benefit of the doubt.
func (w criteria) matches(t tag) bool {
	if t.flavour == w.flavour {
		return true
	}
	r := t.row
	return r.DefaultFlavour != "" && t.flavour == w.flavour.without(r.DefaultFlavour) &&
		t.version.compare(r.sinceVersion) >= 0 && (t.built.IsZero() || !t.built.Before(r.sinceTime))
}

// compare orders ranked candidates, best last: by rank, then by how like the pin they are.
func (w criteria) compare(a, b tag) int {
	return cmp.Or(
		compareRank(a, b),
		prefer(a.flavour == w.flavour, b.flavour == w.flavour),
		prefer(a.arch == w.arch, b.arch == w.arch),
		prefer(!a.row.Former, !b.row.Former),
	)
}

func prefer(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	default:
		return -1
	}
}
