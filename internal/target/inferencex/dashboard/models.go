package dashboard

import (
	"context"
	"slices"
)

// Models returns the prefixes of the models that have published results, sorted.
func (c *Client) Models(ctx context.Context) ([]string, error) {
	lines, err := c.latestImages(ctx)
	if err != nil {
		return nil, err
	}
	models := make([]string, len(lines))
	for i, l := range lines {
		models[i] = l.Model
	}
	slices.Sort(models)
	return slices.Compact(models), nil
}
