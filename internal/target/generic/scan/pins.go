package scan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// group is the uses of one repository with one written tag. It becomes one pin.
type group struct {
	home part
	uses []use
}

func (s *scanner) groups() []*group {
	type identity struct {
		place
		repository string
	}
	// A name without a tag is no pin if a tag is put after it elsewhere.
	completed := map[place]bool{}
	for _, u := range s.uses {
		if !u.isBare() && u.tag.resolved() || len(u.tag.written()) > 0 {
			for _, p := range u.name.written() {
				completed[p.place()] = true
			}
		}
	}
	var groups []*group
	known := map[identity]*group{}
	for _, u := range s.uses {
		home := u.home()
		if len(u.tag.written()) == 0 && u.digest == nil && completed[home.place()] {
			continue
		}
		id := identity{home.place(), canonical(u.repository())}
		if known[id] == nil {
			known[id] = &group{home: home}
			groups = append(groups, known[id])
		}
		known[id].uses = append(known[id].uses, u)
	}
	slices.SortStableFunc(groups, func(a, b *group) int {
		return cmp.Or(cmp.Compare(a.home.owner.file.path, b.home.owner.file.path), a.home.start-b.home.start)
	})
	return groups
}

func (s *scanner) pins() []Pin {
	var groups []*group
	for _, g := range s.groups() {
		groups = append(groups, g.byImage()...)
	}
	pins := make([]Pin, len(groups))
	for i, g := range groups {
		pins[i] = s.pin(g)
	}
	makeKeysUnique(pins)
	for start, end := 0, 0; start < len(pins); start = end {
		for end < len(pins) && pins[end].File == pins[start].File {
			end++
		}
		tie(pins[start:end], groups[start:end])
		attachCompanions(pins[start:end], groups[start:end])
	}
	return pins
}

// byImage splits a group whose tag is completed in several ways, as by
// ${VERSION} and ${VERSION}-cu129. A chart's template knows better than its
// values what is pulled, so its uses come first and the values join them.
func (g *group) byImage() []*group {
	var groups []*group
	template := slices.IndexFunc(g.uses, func(u use) bool {
		return u.pulled() != "" && strings.Contains(u.at.value.String(), ".Values.")
	})
	if template >= 0 {
		g.uses[0], g.uses[template] = g.uses[template], g.uses[0]
		return []*group{g}
	}
	for _, u := range g.uses {
		i := slices.IndexFunc(groups, func(other *group) bool { return other.uses[0].pulled() == u.pulled() })
		if i < 0 {
			i, groups = len(groups), append(groups, &group{home: g.home})
		}
		groups[i].uses = append(groups[i].uses, u)
	}
	return groups
}

func (s *scanner) pin(g *group) Pin {
	ref, f := g.uses[0].reference, g.home.owner.file
	p := Pin{
		Key:  printable(f.path + "#" + cmp.Or(g.home.owner.path(), "image")),
		File: f.path, Line: f.line(g.home.start), Span: g.home.span(),
		Image: cmp.Or(ref.pulled(), printable(ref.whole.String())), TakesDigest: ref.digest != nil, reference: ref,
	}
	p.Follows = p.Image
	tag := ref.tag.String()
	if ref.tag == nil && ref.digest != nil {
		p.comment = tagInComment(g.home)
		tag = p.comment.String()
		if tag != "" {
			p.Follows = strings.Replace(p.Image, "@", ":"+tag+"@", 1)
		}
	}
	p.Left = s.whyLeft(g)
	if p.Left == "" && floats(tag) {
		p.Left, p.Floating = whyFloating(tag, ref), !ref.isBare()
	}
	if g.uses[0].left == slashForColon {
		p.Image = printable(ref.whole.String())
	}
	launches := s.launchNodes(g.uses)
	for _, n := range launches {
		p.Launches = append(p.Launches, launchAt(n, g.uses))
	}
	p.Hardware = hardwareOf(launches)
	return p
}

// printable keeps a key or an image on one line, and out of a terminal's control.
func printable(value string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || !unicode.IsPrint(r) {
			return '-'
		}
		return r
	}, value)
}

// makeKeysUnique adds the repository to keys that are shared, then a count.
func makeKeysUnique(pins []Pin) {
	repositories := map[string]map[string]bool{}
	for _, p := range pins {
		if repositories[p.Key] == nil {
			repositories[p.Key] = map[string]bool{}
		}
		repositories[p.Key][p.reference.repository()] = true
	}
	taken := map[string]bool{}
	for i := range pins {
		key := pins[i].Key
		if len(repositories[key]) > 1 {
			key += "@" + printable(lastPart(pins[i].reference.repository()))
		}
		pins[i].Key = key
		for count := 2; taken[pins[i].Key]; count++ {
			pins[i].Key = fmt.Sprintf("%s~%d", key, count)
		}
		taken[pins[i].Key] = true
	}
}

// tie links the pins of one file that share a written tag, and a recipe's
// identity block to the image that it must match.
func tie(pins []Pin, groups []*group) {
	identities := make([]bool, len(groups))
	for i, g := range groups {
		identities[i] = strings.HasPrefix(g.home.owner.path(), "identity.")
	}
	for i := range pins {
		for j, other := range pins {
			if i != j && (other.Span == pins[i].Span || other.Image == pins[i].Image && identities[i] != identities[j]) {
				pins[i].Tied = append(pins[i].Tied, other.Key)
			}
		}
	}
}

var commentTag = regexp.MustCompile(`^["',\s]*(?:#|//)\s*(?:\S+:|(?i:tag|version|vllm|sglang)[:=]?\s+)?(\w[\w.-]*\w)`)

// tagInComment returns the version in "@sha256:... # v1.2.3", or nil.
func tagInComment(digest part) text {
	f, end := digest.owner.file, digest.span().End
	at := commentTag.FindSubmatchIndex(f.data[end:f.lineAround(end).End])
	if at == nil {
		return nil
	}
	comment := digest.owner.textAt(Span{end + at[2], end + at[3]})
	if floats(comment.String()) {
		return nil
	}
	return comment
}
