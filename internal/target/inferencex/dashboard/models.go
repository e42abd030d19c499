package dashboard

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
)

// Models returns the prefixes of the models that have published results, sorted.
func (c *Client) Models(ctx context.Context) ([]string, error) {
	body, err := c.list(ctx, request{route: "latest-images"})
	if err != nil {
		return nil, err
	}
	var lines []line
	if err := json.Unmarshal(body, &lines); err != nil {
		return nil, fmt.Errorf("dashboard: latest-images: %w", err)
	}
	models := make([]string, len(lines))
	for i, l := range lines {
		models[i] = l.Model
	}
	slices.Sort(models)
	return slices.Compact(models), nil
}
