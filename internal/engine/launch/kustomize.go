package launch

import (
	"bytes"
	"regexp"
	"strconv"

	"gopkg.in/yaml.v3"
)

// patchPath fits the path of a JSON patch that gives a container settings.
var patchPath = regexp.MustCompile(`/containers/(\d+)/(args|command|env)(/(-|\d+))?$`)

// patchField returns what an operation of a JSON patch sets, as a container's field.
func patchField(operation *yaml.Node) (_ field, isPatch bool) {
	match := patchPath.FindStringSubmatch(valueOfKey(operation, "path").Value)
	op, value := valueOfKey(operation, "op").Value, valueOfKey(operation, "value")
	if match == nil || op != "add" && op != "replace" || value.Kind == 0 {
		return field{}, false
	}
	if match[3] == "" {
		return field{match[2], value}, true
	}
	// The value is one item of the list. Without a dash of its own, it is never removed or copied.
	list := &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{value}}
	if match[2] == "env" {
		return field{"env", list}, true
	}
	return field{"extraargs", list}, true
}

// PatchPlaces returns where a Kustomize patch, or a kustomization with inline
// patches, gives settings to the container of a name and an index in its pod.
// The caller decides whether the file patches that pod at all.
func PatchPlaces(file string, data []byte, container string, index int) (places []Place) {
	if len(data) > maxFileBytes {
		return nil
	}
	for _, offset := range patchOffsets(data, container, strconv.Itoa(index), 0) {
		line := 1 + bytes.Count(data[:offset], []byte("\n"))
		places = append(places, Place{File: file, Format: YAML, Line: line})
	}
	return places
}

func patchOffsets(src source, container, index string, depth int) (offsets []int) {
	for _, at := range documents(src) {
		d, err := parseYAMLDocument(src[at.start:at.end])
		if err != nil {
			continue // Kustomize refuses it too
		}
		for _, m := range d.mappings {
			path := valueOfKey(m.node, "path")
			if _, isPatch := patchField(m.node); isPatch && patchPath.FindStringSubmatch(path.Value)[1] == index {
				offsets = append(offsets, at.start+d.offsets.Of(path))
			}
			for _, patched := range valueOfKey(m.node, "containers").Content {
				if name := valueOfKey(patched, "name"); name.Kind == yaml.ScalarNode && name.Value == container {
					offsets = append(offsets, at.start+d.offsets.Of(name))
				}
			}
		}
		for _, block := range d.blocks {
			if depth >= maxEmbedding {
				break
			}
			x := d.scalar(block)
			for _, offset := range patchOffsets(x.text, container, index, depth+1) {
				if offset < len(x.origin) {
					offsets = append(offsets, at.start+x.origin[offset])
				}
			}
		}
	}
	return offsets
}
