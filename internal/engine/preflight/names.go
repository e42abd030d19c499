package preflight

import (
	"slices"
	"strings"
)

func wordsOf(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '-' || r == '_' })
}

// sameSense reports whether a value means the same under two names: neither
// negates the other, and their units agree.
func sameSense(a, b string) bool {
	markers := func(name string) []string {
		return slices.DeleteFunc(wordsOf(name), func(word string) bool {
			return !slices.Contains([]string{"no", "not", "disable", "disabled", "skip", "ms", "us", "kb", "mb", "gb", "bytes"}, word)
		})
	}
	return slices.Equal(markers(a), markers(b))
}

// prefixChanged reports whether two variables end alike and, their vendors
// apart, one only adds words to the other.
func prefixChanged(a, b string) bool {
	short, long := wordsOf(a), wordsOf(b)
	if len(short) > len(long) {
		short, long = long, short
	}
	const ending = 2
	if len(short) <= ending || !slices.Equal(short[len(short)-ending:], long[len(long)-ending:]) {
		return false
	}
	rest := short[1:]
	for _, word := range long[1:] {
		if len(rest) > 0 && rest[0] == word {
			rest = rest[1:]
		}
	}
	return len(rest) == 0
}

func tellingWords(name string) []string {
	return slices.DeleteFunc(wordsOf(name), func(word string) bool {
		return slices.Contains([]string{"no", "enable", "disable", "use", "max", "num", "size"}, word)
	})
}

// resembles reports whether most of the telling words of a name are in another,
// where two of them may be written as one.
func resembles(name, other string) bool {
	words, others, shared := tellingWords(name), wordsOf(other), 0
	for i, word := range words {
		if slices.Contains(others, word) || i > 0 && slices.Contains(others, words[i-1]+word) ||
			i+1 < len(words) && slices.Contains(others, word+words[i+1]) {
			shared++
		}
	}
	return shared > 0 && shared*3 >= len(words)*2
}

// shortens reports whether another name is this one less one telling word.
func shortens(name, other string) bool {
	words, others := tellingWords(name), tellingWords(other)
	return len(others) > 0 && len(words) == len(others)+1 &&
		!slices.ContainsFunc(others, func(word string) bool { return !slices.Contains(words, word) })
}

// wordsAdded counts the words of another name that this one lacks.
func wordsAdded(name, other string) int {
	words := wordsOf(name)
	return len(slices.DeleteFunc(wordsOf(other), func(word string) bool { return slices.Contains(words, word) }))
}
