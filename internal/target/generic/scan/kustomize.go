package scan

import (
	"path"
	"slices"
)

var kustomizationNames = []string{"kustomization.yaml", "kustomization.yml"}

func isKustomizeImage(n *node) bool {
	return n.parent != nil && n.parent.isIn("images") && slices.Contains(kustomizationNames, path.Base(n.file.path))
}

// kustomizedContainers returns the containers whose image an entry of images:
// replaces, and then the patches of those containers.
func (s *scanner) kustomizedContainers(entry *node) []*node {
	kustomization := entry.root()
	seen := map[*node]bool{}
	documents := s.included(kustomization, seen)
	if kustomization.textOf("kind").String() == "Component" {
		// A component acts on what its user includes.
		for _, user := range s.usersOf(kustomization) {
			documents = append(documents, s.included(user, seen)...)
		}
	}
	var matched, imageless []*node
	for _, document := range documents {
		document.walk(func(n *node) {
			image := n.textOf("image")
			switch {
			case image != nil && splitReference(image).name.String() == entry.textOf("name").String():
				matched = append(matched, n)
			case image == nil && isContainer(n):
				imageless = append(imageless, n)
			}
		})
	}
	patches := slices.DeleteFunc(imageless, func(patch *node) bool {
		return !slices.ContainsFunc(matched, func(container *node) bool {
			return container.textOf("name").String() == patch.textOf("name").String()
		})
	})
	return append(matched, patches...)
}

// included returns a kustomization and the documents that it includes from this tree.
func (s *scanner) included(kustomization *node, seen map[*node]bool) []*node {
	if kustomization == nil || seen[kustomization] {
		return nil
	}
	seen[kustomization] = true
	documents := []*node{kustomization}
	for _, name := range includedPaths(kustomization) {
		if f := s.open(name); f != nil {
			documents = append(documents, f.documents...)
		} else {
			documents = append(documents, s.included(s.firstOf(name, kustomizationNames...), seen)...)
		}
	}
	return documents
}

func includedPaths(kustomization *node) []string {
	var paths []string
	for _, field := range []string{"resources", "bases", "components", "patches", "patchesStrategicMerge"} {
		for _, item := range kustomization.get(field).items() {
			if name := item.value.String() + item.textOf("path").String(); name != "" {
				paths = append(paths, path.Join(path.Dir(kustomization.file.path), name))
			}
		}
	}
	return paths
}

func (s *scanner) usersOf(component *node) []*node {
	var users []*node
	for _, name := range s.listed {
		if !slices.Contains(kustomizationNames, path.Base(name)) {
			continue
		}
		user := s.firstOf(".", name)
		if user != nil && slices.Contains(includedPaths(user), path.Dir(component.file.path)) {
			users = append(users, user)
		}
	}
	return users
}
