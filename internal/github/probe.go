package github

import (
	"context"
	"net/http"
)

// Probe is what GitHub made of a write that changes nothing.
type Probe struct {
	Permission string // as a token's settings name it
	Refused    bool
	Granted    bool // if neither, the write failed as it must, which proves nothing
}

// ProbeWrites tries the permissions that GitHub does not state, as those of a
// fine-grained token. Only Contents has a write that can succeed unseen: the
// empty blob. The others are a pull request from the default branch into
// itself, and a cancel of a run that cannot exist.
func (c *Client) ProbeWrites(ctx context.Context) ([]Probe, error) {
	var probes []Probe
	for _, try := range []struct {
		permission, path string
		body             any
	}{
		{"Contents", "git/blobs", map[string]string{"content": ""}},
		{"Pull requests", "pulls", map[string]string{"title": "nightbump doctor", "head": c.DefaultBranch, "base": c.DefaultBranch}},
		{"Actions", "actions/runs/0/cancel", nil},
	} {
		err := c.call(ctx, http.MethodPost, c.path("%s", try.path), try.body, nil)
		status := Status(err)
		if err != nil && status != http.StatusForbidden && status != http.StatusNotFound && status != http.StatusUnprocessableEntity {
			return nil, err
		}
		probes = append(probes, Probe{Permission: try.permission, Refused: status == http.StatusForbidden, Granted: err == nil})
	}
	return probes, nil
}
