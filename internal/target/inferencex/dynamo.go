package inferencex

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/files/yamledit"
	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/registry"
)

// dynamoFields are where a recipe names the Dynamo that it installs into the image.
var dynamoFields = []string{
	"dynamo.hash", "dynamo.wheel", "dynamo.version", "dynamo.source.rev", "dynamo.source.wheel", "dynamo.source.pypi",
}

// DynamoPin is a version or a commit of Dynamo that a recipe installs.
type DynamoPin struct {
	File    string
	Line    int
	Version string
}

// DynamoPins returns each Dynamo that a key's recipes install, at the first
// place that names it. A recipe that does not parse has none.
func (r *Repo) DynamoPins(key string) ([]DynamoPin, error) {
	e, err := r.usable(key)
	if err != nil {
		return nil, err
	}
	var pins []DynamoPin
	for _, ref := range r.recipes(e) {
		found, err := r.dynamoPinsOf(ref)
		if err != nil && !input.IsError(err) {
			return nil, err
		}
		pins = append(pins, found...)
	}
	return lists.DistinctBy(pins, func(p DynamoPin) string { return p.Version }), nil
}

func (r *Repo) dynamoPinsOf(ref recipeRef) (pins []DynamoPin, err error) {
	f, err := r.readRecipe(ref.path)
	if f == nil {
		return nil, err
	}
	root, err := f.parse()
	// srt-slurm installs Dynamo for its default frontend, unless told not to.
	installs := slices.ContainsFunc(selectValues(root, ref.selector, "dynamo.install"), func(node *yaml.Node) bool {
		return plainValue(node) != false
	})
	fronts := slices.ContainsFunc(selectValues(root, ref.selector, "frontend.type"), func(node *yaml.Node) bool {
		return yamledit.Text(node) == "" || yamledit.Text(node) == "dynamo"
	})
	if !installs || !fronts {
		return nil, err
	}
	for _, field := range dynamoFields {
		for _, node := range selectValues(root, ref.selector, field) {
			if version := strings.TrimSpace(yamledit.Text(node)); version != "" {
				pins = append(pins, DynamoPin{ref.path, node.Line, version})
			}
		}
	}
	return pins, err
}

// SGLang moved a module that Dynamo imports at start-up, on 2026-08-27 and so in
// v0.5.19. InferenceX's pull requests show that these pins cannot start with it.
var (
	brokenDynamoVersions = []string{"0.8.1", "1.3.0.dev1"}
	brokenDynamoCommits  = []string{"46520ca59afe992fb5ef61b3197b2316f8df9b2b", "5b4bc1dd70965017a737c71b19db5a0aeaa88727"}
	releaseWithMove      = []int{0, 5, 19}
)

const dayOfMove = "20260827"

var (
	releaseTag = regexp.MustCompile(`^v(\d+)\.(\d+)\.(\d+)`)
	nightlyTag = regexp.MustCompile(`^nightly-.*\b(20\d{6})\b`)
)

// IsBrokenBy reports whether a move takes the pin to an engine that it is known
// not to start with.
func (p DynamoPin) IsBrokenBy(move pin.Move) bool {
	const shortestHash = 7
	isBrokenCommit := slices.ContainsFunc(brokenDynamoCommits, func(commit string) bool {
		return len(p.Version) >= shortestHash && strings.HasPrefix(commit, strings.ToLower(p.Version))
	})
	isBroken := isBrokenCommit || slices.Contains(brokenDynamoVersions, p.Version)
	// A key that is past the move already has got round it somehow.
	return isBroken && isSGLangAfterMove(move.To) && !isSGLangAfterMove(move.From)
}

func isSGLangAfterMove(image string) bool {
	ref, err := registry.ParseRef(image)
	if err != nil || registry.Engine(image) != "SGLang" {
		return false
	}
	if match := releaseTag.FindStringSubmatch(ref.Tag()); match != nil {
		version := make([]int, len(releaseWithMove))
		for i := range version {
			version[i], _ = strconv.Atoi(match[i+1]) // digits only
		}
		return slices.Compare(version, releaseWithMove) >= 0
	}
	match := nightlyTag.FindStringSubmatch(ref.Tag())
	return match != nil && match[1] > dayOfMove
}
