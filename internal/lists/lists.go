// Package lists adds to the slices package. No function's order depends on a
// map, because workflows replay what is decided with them.
package lists

import (
	"cmp"
	"slices"
)

// Filter returns a new list of the items that keep accepts.
func Filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// Find returns the first item that matches, or the zero value.
func Find[T any](items []T, matches func(T) bool) (item T, found bool) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i], true
	}
	return item, false
}

// Map converts each item. The result is never nil, so that an empty one is [] in JSON.
func Map[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// FlatMap joins the lists that the items give. The result is nil if they are all empty.
func FlatMap[From, To any](items []From, convert func(From) []To) []To {
	return slices.Concat(Map(items, convert)...)
}

// NeverNil returns a copy that is [] in JSON when it is empty.
func NeverNil[T any](items []T) []T { return append([]T{}, items...) }

// SortedSet returns a new list of the distinct items, sorted.
func SortedSet[T cmp.Ordered](items []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(items)))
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
