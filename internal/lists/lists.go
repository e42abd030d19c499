// Package lists adds to the slices package. Each function keeps the order of
// its input, because workflows replay what is decided with them.
package lists

import "slices"

// Filter returns a new list of the items that keep accepts.
func Filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// Distinct keeps the first of equal items.
func Distinct[T comparable](items []T) []T {
	return DistinctBy(items, func(item T) T { return item })
}

// DistinctBy keeps the first item of each key.
func DistinctBy[T any, K comparable](items []T, key func(T) K) []T {
	seen := map[K]bool{}
	return Filter(items, func(item T) bool {
		k := key(item)
		first := !seen[k]
		seen[k] = true
		return first
	})
}

// GroupBy returns the groups in the order of their first items.
func GroupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	position := map[K]int{}
	for _, item := range items {
		k := key(item)
		i, seen := position[k]
		if !seen {
			i = len(groups)
			groups = append(groups, nil)
			position[k] = i
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// IndexBy returns the groups for look-up by key.
func IndexBy[T any, K comparable](items []T, key func(T) K) map[K][]T {
	index := map[K][]T{}
	for _, item := range items {
		k := key(item)
		index[k] = append(index[k], item)
	}
	return index
}
