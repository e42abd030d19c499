package results

import "slices"

// These helpers keep the order of their input, because workflows replay what
// this package decides.

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// groupBy returns the groups in the order of their first items.
func groupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	position := map[K]int{}
	for _, item := range items {
		k := key(item)
		i, seen := position[k]
		if !seen {
			i, groups = len(groups), append(groups, nil)
			position[k] = i
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// indexBy returns the groups for look-up by key.
func indexBy[T any, K comparable](items []T, key func(T) K) map[K][]T {
	index := map[K][]T{}
	for _, item := range items {
		k := key(item)
		index[k] = append(index[k], item)
	}
	return index
}

// distinct keeps the first item of each key.
func distinct[T any, K comparable](items []T, key func(T) K) []T {
	seen := map[K]bool{}
	return filter(items, func(item T) bool {
		k := key(item)
		first := !seen[k]
		seen[k] = true
		return first
	})
}

func itself[T any](item T) T { return item }
