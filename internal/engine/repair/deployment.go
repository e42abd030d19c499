package repair

import (
	"bytes"
	"slices"
	"strings"

	"github.com/nightbump/nightbump/internal/engine/launch"
	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/pin"
)

// judgeDeployment judges a file of which only some parts launch the keys that
// move. It makes the changes that it sees in their settings to the old file
// itself. The result must be the new file, byte for byte.
func judgeDeployment(repo Repo, change pin.Change, places []launch.Place, before, after []byte) (found []violation) {
	expected := before
	for _, place := range places {
		old, now, err := settingsAround(place, before, after)
		if err != nil {
			return []violation{newViolation(ruleUnreadable, strings.TrimPrefix(err.Error(), place.File+":"))}
		}
		found = append(found, judgeSettings(old, now, func(string) bool { return false })...)
		expected, _, err = place.Follow(before, expected).Apply(expected, editsBetween(old, now))
		if err != nil {
			return []violation{newViolation(ruleUnreadable, strings.TrimPrefix(err.Error(), place.File+":"))}
		}
	}
	if !bytes.Equal(expected, after) {
		line, _ := firstDifference(strings.Split(string(expected), "\n"), strings.Split(string(after), "\n"))
		found = append(found, beyondSettings(strings.TrimSpace(line)))
	}
	if keys := affectedPins(repo, change, places[0].File, before, after); keys != nil {
		found = append(found, newViolation(ruleShared, strings.Join(keys, ", ")))
	}
	return found
}

func settingsAround(place launch.Place, before, after []byte) (old, now []launch.Setting, err error) {
	old, err = place.Read(before)
	if err != nil {
		return nil, nil, err
	}
	now, err = place.Follow(before, after).Read(after)
	return old, now, err
}

// affectedPins returns the keys that stay on another image and whose settings
// an edit changes, as through an anchor, a chart's template or a Kustomize base.
func affectedPins(repo Repo, change pin.Change, file string, before, after []byte) (keys []string) {
	for _, pinned := range repo.Pins() {
		if slices.ContainsFunc(change.Moves, func(m pin.Move) bool { return m.Key == pinned.Key || m.To == pinned.Image }) {
			continue
		}
		places, _ := repo.LaunchPlaces(pinned.Key) // a key that cannot be read cannot be run either
		for _, place := range places {
			if place.File != file {
				continue
			}
			// A place that does not parse has no settings to lose.
			old, now, _ := settingsAround(place, before, after)
			if len(changedSettings(old, now)) > 0 {
				keys = append(keys, pinned.Key)
				break
			}
		}
	}
	return keys
}

// editsBetween returns the edits that would turn some settings into others.
func editsBetween(old, now []launch.Setting) (edits []launch.Edit) {
	gone, added := lacking(old, now), lacking(now, old)
	// A new name where an old one was is its rename. Those that keep their value are paired first.
	for _, valueMayDiffer := range []bool{false, true} {
		for _, is := range slices.Clone(added) {
			i := slices.IndexFunc(gone, func(was launch.Setting) bool {
				samePosition := was.Kind == is.Kind && neighbour(old, was, now) == neighbour(now, is, old)
				return samePosition && (valueMayDiffer || was.Value == is.Value)
			})
			if i < 0 {
				continue
			}
			edit := launch.Edit{Op: launch.Rename, Kind: is.Kind, Name: root(gone[i].Name), NewName: root(is.Name)}
			if gone[i].Value != is.Value {
				edit.Value = is.Value
			}
			edits = append(edits, edit)
			gone = slices.Delete(gone, i, i+1)
			added = slices.DeleteFunc(added, func(s launch.Setting) bool { return s == is })
		}
	}
	edits = append(edits, lists.Map(gone, removal)...)
	changed := changedSettings(old, now)
	for i, is := range now {
		isAdded := slices.Contains(added, is)
		isChanged := slices.ContainsFunc(changed, sameName(is)) && slices.ContainsFunc(old, sameName(is))
		switch {
		case isAdded && i > 0 && now[i-1].Kind == is.Kind && now[i-1].Value == is.Value:
			edits = append(edits, launch.Edit{Op: launch.Copy, Kind: is.Kind, Name: now[i-1].Name, NewName: is.Name})
		case isAdded || isChanged:
			edits = append(edits, launch.Edit{Op: launch.Set, Kind: is.Kind, Name: is.Name, Value: is.Value})
		}
	}
	return edits
}

func removal(s launch.Setting) launch.Edit {
	return launch.Edit{Op: launch.Remove, Kind: s.Kind, Name: s.Name}
}

func sameName(s launch.Setting) func(launch.Setting) bool {
	return func(other launch.Setting) bool { return other.Kind == s.Kind && other.Name == s.Name }
}

// lacking returns the settings whose names are not among others.
func lacking(settings, others []launch.Setting) []launch.Setting {
	return lists.Filter(settings, func(s launch.Setting) bool { return !slices.ContainsFunc(others, sameName(s)) })
}

// neighbour returns the name of the last setting before one that others have too.
func neighbour(settings []launch.Setting, s launch.Setting, others []launch.Setting) string {
	for _, earlier := range slices.Backward(settings[:slices.Index(settings, s)]) {
		if slices.ContainsFunc(others, sameName(earlier)) {
			return earlier.Name
		}
	}
	return ""
}

// root returns a flag without its dotted field.
func root(name string) string {
	flag, _, _ := strings.Cut(name, ".")
	return flag
}
