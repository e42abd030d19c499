package results

// These helpers keep the order of their input, because workflows replay what
// this package decides.

func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// groupBy returns the groups in the order of their first items.
func groupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	position := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, seen := position[k]; !seen {
			position[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[position[k]] = append(groups[position[k]], item)
	}
	return groups
}

// indexBy returns the groups for look-up by key.
func indexBy[T any, K comparable](items []T, key func(T) K) map[K][]T {
	index := map[K][]T{}
	for _, item := range items {
		index[key(item)] = append(index[key(item)], item)
	}
	return index
}

// distinct keeps the first item of each key.
func distinct[T any, K comparable](items []T, key func(T) K) []T {
	seen := map[K]bool{}
	return filter(items, func(item T) bool {
		first := !seen[key(item)]
		seen[key(item)] = true
		return first
	})
}
