package launch

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/nightbump/nightbump/internal/files/yamledit"
)

// maxEmbedding bounds YAML inside a block scalar of YAML.
const maxEmbedding = 3

var (
	documentMarker = regexp.MustCompile(`(?m)^(---|\.\.\.)([ \t].*|\r)?$`)
	nodeProperties = regexp.MustCompile(`^([&!]\S*\s+)+`)
	parserLine     = regexp.MustCompile(`^yaml: (line \d+: )?`)
)

// yamlDocument is one parsed document of a deployment's file.
type yamlDocument struct {
	src        source
	offsets    *yamledit.Offsets
	mappings   []mappingAt  // outer ones first
	blocks     []*yaml.Node // the literal block scalars, which may hold YAML
	hasAliases bool
}

// mappingAt is a mapping with the way to it.
type mappingAt struct {
	node   *yaml.Node
	key    string     // that it is the value of, in lower case; "" in a list
	parent *yaml.Node // the mapping that has that key
}

func parseYAMLDocument(src source) (*yamlDocument, error) {
	var root yaml.Node
	if err := yaml.Unmarshal(src, &root); err != nil {
		cause := parserLine.ReplaceAllString(err.Error(), "")
		return nil, fmt.Errorf("the document of this line is not YAML (%s); correct it, or check its flags by hand", cause)
	}
	d := &yamlDocument{src: src, offsets: yamledit.NewOffsets(src)}
	d.index(mappingAt{node: &root})
	return d, nil
}

func (d *yamlDocument) index(at mappingAt) {
	switch node := at.node; {
	case node.Kind == yaml.AliasNode:
		d.hasAliases = true
	case node.Style&yaml.LiteralStyle != 0:
		d.blocks = append(d.blocks, node)
	case node.Kind == yaml.MappingNode:
		d.mappings = append(d.mappings, at)
		for pair := range slices.Chunk(node.Content, 2) {
			d.index(mappingAt{pair[1], strings.ToLower(pair[0].Value), node})
		}
	default:
		for _, child := range node.Content {
			d.index(mappingAt{node: child})
		}
	}
}

// documents returns the spans of a file's documents.
func documents(src source) (all []span) {
	start := 0
	for _, marker := range documentMarker.FindAllIndex(src, -1) {
		all = append(all, span{start, marker[0]})
		start = src.nextLine(marker[0])
	}
	return append(all, span{start, len(src)})
}

// readYAMLPlace returns the settings of the container at a line.
func readYAMLPlace(src source, p Place) ([]site, error) {
	literal := withoutActions(src)
	at := span{0, len(literal.text)}
	if p.Line > 0 {
		at = literal.spanFrom(src.line(p.Line))
	}
	sites, err := readYAML(literal.text, p, at, 0)
	return literal.lift(sites), err
}

// spanFrom returns the bytes of the text that came from a span of the parent.
func (x excerpt) spanFrom(parent span) span {
	start, _ := slices.BinarySearch(x.origin, parent.start)
	end, _ := slices.BinarySearch(x.origin, parent.end)
	return span{start, end}
}

// readYAML parses only the document that holds a line, so a fault in another stops nothing.
func readYAML(src source, p Place, line span, depth int) ([]site, error) {
	wantsTop := p.Line == 0
	for _, at := range documents(src) {
		if !wantsTop && !at.holds(line.start) {
			continue
		}
		x := excerptOf(src, at)
		d, err := parseYAMLDocument(x.text)
		if err != nil {
			return nil, err
		}
		var sites []site
		switch {
		case !wantsTop:
			sites, err = d.readAt(p, x.spanFrom(line), depth)
		case len(d.mappings) == 0:
			continue
		default:
			sites, err = d.readContainer(d.mappings[0].node)
		}
		return x.lift(sites), err
	}
	return nil, nil
}

func (d *yamlDocument) readAt(p Place, line span, depth int) (sites []site, err error) {
	for _, block := range d.blocks {
		x := d.scalar(block)
		if inside := x.spanFrom(line); inside.start < inside.end && depth < maxEmbedding {
			sites, err = readYAML(x.text, p, inside, depth+1)
			return x.lift(sites), err
		}
	}
	containers, ambiguous := d.containersAt(line)
	if p.StartsNode {
		containers, ambiguous = d.mappingStartingAt(line)
	}
	if ambiguous {
		return nil, errors.New("this line does not pick one container; give each image a line of its own")
	}
	for _, container := range containers {
		found, err := d.readContainer(container)
		if err != nil {
			return nil, err
		}
		sites = append(sites, found...)
	}
	return sites, nil
}

// mappingStartingAt returns the one mapping whose first key is on a line, apart from those inside it.
func (d *yamlDocument) mappingStartingAt(line span) (found []*yaml.Node, ambiguous bool) {
	for _, m := range d.mappings {
		if len(m.node.Content) == 0 || !line.holds(d.offsets.Of(m.node.Content[0])) {
			continue
		}
		if found == nil {
			found = append(found, m.node)
		} else if imageName(m.node) != "" && !imageKey.MatchString(m.key) {
			return nil, true
		}
	}
	return found, false
}

// containersAt returns the mapping whose image is written on a line, and those
// that take the image from there by an alias.
func (d *yamlDocument) containersAt(line span) (containers []*yaml.Node, ambiguous bool) {
	var onLine []mappingAt
	var images []*yaml.Node
	for _, m := range d.mappings {
		for pair := range slices.Chunk(m.node.Content, 2) {
			if value := pair[1]; len(value.Content) == 0 && line.holds(d.offsets.Of(value)) {
				onLine, images = append(onLine, m), append(images, value, m.node)
			}
		}
	}
	if onLine == nil {
		return nil, false // an image in a list launches nothing
	}
	// Flow style puts several mappings on a line. The one with an image is meant.
	meant := onLine[0]
	withImage := slices.DeleteFunc(slices.Compact(onLine), func(m mappingAt) bool { return imageName(m.node) == "" })
	for i, m := range withImage {
		if i > 0 && m.container() != meant.container() {
			return nil, true
		}
		meant = m
	}
	containers = append(containers, meant.container())
	for _, m := range d.mappings {
		takesImage := d.hasAliases && slices.ContainsFunc(fieldsOf(m.node), func(f field) bool {
			return (f.key == "image" || f.key == "tag") && slices.Contains(images, f.value)
		})
		if takesImage && !slices.Contains(containers, m.container()) {
			containers = append(containers, m.container())
		}
	}
	return containers, false
}

// container returns the mapping itself, or its parent if it only spells out an image.
func (m mappingAt) container() *yaml.Node {
	if imageKey.MatchString(m.key) {
		return m.parent
	}
	return m.node
}
