package preflight

import (
	"slices"

	"github.com/nightbump/nightbump/internal/engine/launch"
)

func (r revisions) judgeVariable(f Finding) Finding {
	if f.Status = Valid; r.new.mayRead(f.Name) {
		if to := r.new.rewritten(f.Name); to != "" && !r.new.mentions[f.Name] {
			f.Note = "read as " + to
		}
		return f
	}
	if f.Status = Unknown; !r.old.isRead(f.Name) {
		return f
	}
	f.NewName, f.Note = r.newVariable(f.Name)
	switch {
	case f.NewName != "":
		// Both names are set, since a library may still read the old one.
		if f.Status = Renamed; sameSense(f.Name, f.NewName) {
			f.Repair = &launch.Edit{Op: launch.Copy, Kind: launch.Variable, Name: f.Name, NewName: f.NewName}
		}
	case r.new.engine.owns(f.Name):
		f.Status = NoLongerRead
	default:
		f.Note = "the engine no longer reads it, but it is not the engine's own"
	}
	return f
}

// newVariable returns the variable that took another's place, with the evidence.
func (r revisions) newVariable(name string) (successor, evidence string) {
	if to := r.old.rewritten(name); r.new.isRead(to) {
		return to, "the old prefix is no longer translated"
	}
	for _, notice := range slices.Concat(r.new.notices, r.old.notices) {
		if named := variableWord.FindAllString(notice, -1); len(named) > 1 && named[0] == name {
			if i := slices.IndexFunc(named, r.new.isRead); i > 0 {
				return named[i], "a deprecation message names it"
			}
		}
	}
	const telling = 20 // a shorter comment is a heading
	comment := r.old.reads[name]
	if successor = r.onlyNewVariable(func(other string) bool { return prefixChanged(name, other) }); successor != "" {
		return successor, "only the start of the name has changed"
	}
	if successor = r.onlyNewVariable(func(other string) bool {
		return len(comment) >= telling && r.new.reads[other] == comment && resembles(name, other)
	}); successor != "" {
		return successor, "it has the same description"
	}
	return "", ""
}

// onlyNewVariable returns the one variable that fits of those that only the new revision reads.
func (r revisions) onlyNewVariable(fits func(name string) bool) (only string) {
	for name := range r.new.reads {
		if !r.old.isRead(name) && fits(name) {
			if only != "" {
				return ""
			}
			only = name
		}
	}
	return only
}
