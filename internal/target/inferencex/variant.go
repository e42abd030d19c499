package inferencex

import (
	"maps"
	"strconv"
	"strings"
)

type object = map[string]any

// selectedVariant returns the deployment that an item runs, or nil where its
// recipe is elsewhere or it selects a group.
func (r *Repo) selectedVariant(ref recipeRef) (object, error) {
	f, err := r.readRecipe(ref.path)
	if f == nil {
		return nil, err
	}
	document, err := f.plain()
	return variantOf(document, ref.selector), err
}

// variantOf returns the one deployment that a selector picks from a recipe
// file, or nil where it picks a group of them.
func variantOf(document object, selector string) object {
	base, layered := document["base"].(object)
	name, subscript, indexed := strings.Cut(strings.TrimSuffix(selector, "]"), "[")
	override, _ := document[name].(object)
	switch {
	case !layered:
		return document
	case selector == "base":
		return base
	case strings.HasPrefix(name, "override_"):
		return overlay(base, override)
	case strings.HasPrefix(name, "zip_override_") && indexed:
		index, err := strconv.Atoi(subscript)
		if err != nil || index < 0 {
			return nil
		}
		return overlay(base, unzip(override, index))
	default:
		return nil
	}
}

// unzip returns one member of a zip group, in which each list holds a value for
// each member. A list of one value serves them all.
func unzip(group object, index int) object {
	member := object{}
	for name, value := range group {
		switch value := value.(type) {
		case object:
			member[name] = unzip(value, index)
		case []any:
			if len(value) == 1 {
				member[name] = value[0]
			} else if index < len(value) {
				member[name] = value[index]
			}
		default:
			member[name] = value
		}
	}
	return member
}

// overlay merges maps at every depth. A null deletes.
func overlay(base, over object) object {
	merged := maps.Clone(base)
	for name, value := range over {
		under, wasMap := base[name].(object)
		if above, isMap := value.(object); isMap && wasMap {
			merged[name] = overlay(under, above)
		} else if value == nil {
			delete(merged, name)
		} else {
			merged[name] = value
		}
	}
	return merged
}

func dig(value any, path ...string) any {
	for _, name := range path {
		fields, _ := value.(object)
		value = fields[name]
	}
	return value
}
