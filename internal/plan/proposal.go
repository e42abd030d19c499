package plan

import "github.com/nightbump/nightbump/internal/pin"

// Proposal is one family's bump, with what makes it urgent.
type Proposal struct {
	Change     pin.Change
	Expired    bool // the registry has deleted a pin that it moves
	DaysBehind int  // the most of any pin that it moves; 0 when unknown
}

// Families groups the pins by family, both in file order.
func (p Plan) Families() [][]Pin {
	var families [][]Pin
	index := map[string]int{}
	for _, pinned := range p.Pins {
		i, ok := index[pinned.Family]
		if !ok {
			i, index[pinned.Family] = len(families), len(families)
			families = append(families, nil)
		}
		families[i] = append(families[i], pinned)
	}
	return families
}

// Move returns the edit of a pin that has a candidate.
func (p Pin) Move() pin.Move {
	return pin.Move{Key: p.Key, From: p.Current, To: *p.Candidate, Digest: *p.Digest, Engine: p.Engine}
}

// Proposals returns one bump for each family that has a stale pin. Its other
// keys, be they blocked, ignored, failed or not selected, stay where they are.
func (p Plan) Proposals(repo Repo) ([]Proposal, error) {
	var proposals []Proposal
	for _, family := range p.Families() {
		var proposal Proposal
		var moves []pin.Move
		for _, pinned := range family {
			if pinned.Status != Stale {
				continue
			}
			moves = append(moves, pinned.Move())
			proposal.Expired = proposal.Expired || pinned.Expired
			if pinned.DaysBehind != nil {
				proposal.DaysBehind = max(proposal.DaysBehind, *pinned.DaysBehind)
			}
		}
		if moves == nil {
			continue
		}
		var err error
		if proposal.Change, err = repo.NewJointChange(moves); err != nil {
			return nil, err
		}
		proposals = append(proposals, proposal)
	}
	return proposals, nil
}
