package launch

import (
	"bytes"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Format is how a place's settings are written.
type Format string

// The formats. A script and a recipe are whole files, and the rest are a part of one.
const (
	Script Format = "script" // Bash that starts the engine itself
	Recipe Format = "recipe" // srt-slurm's YAML
	// YAML is a container, a Compose service, a subtree of Helm values or an
	// operation of a Kustomize patch. It may be a template, JSON, or inside a block scalar.
	YAML       Format = "yaml"
	Dockerfile Format = "dockerfile" // one stage
	DockerRun  Format = "docker-run" // in a shell script, a Makefile or a workflow's step
)

// Place is where a repository gives one engine its settings.
type Place struct {
	File   string
	Format Format
	// Line picks the part of the file: it is where the image or its tag is written.
	// In YAML any other scalar of the mapping will do, and 0 is the file's top
	// mapping. In a Dockerfile or for DockerRun, a line that assigns a variable
	// picks whatever takes its image from that variable.
	Line int
	// StartsNode says that Line is instead where a YAML mapping's first key is
	// written. It is for a mapping that is far from its image, as in a Kustomize base.
	StartsNode bool
}

// WholeFile returns the place that is all of a recipe (*.yaml, *.yml) or of a Bash script.
func WholeFile(path string) Place {
	if IsRecipe(path) {
		return Place{File: path, Format: Recipe}
	}
	return Place{File: path, Format: Script}
}

// IsWholeFile tells a script or a recipe from a part of a deployment's file.
func (p Place) IsWholeFile() bool { return p.Format == Script || p.Format == Recipe }

// Follow returns the place as it is found after its file was edited.
func (p Place) Follow(before, after []byte) Place {
	if p.Line == 0 || bytes.Equal(before, after) {
		return p
	}
	start := source(before).line(p.Line).start
	for _, edit := range udiff.Lines(string(before), string(after)) {
		if edit.End <= start {
			p.Line += strings.Count(edit.New, "\n") - bytes.Count(before[edit.Start:edit.End], []byte("\n"))
		}
	}
	return p
}
