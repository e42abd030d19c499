package triage

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// gram is how many bytes of a literal the sieve hashes.
const gram = 4

// pattern is a regular expression for a line.
type pattern struct {
	*regexp.Regexp
	literals []string // every match holds one of them, in some case; nil when unknown
}

func compile(text string) (*pattern, error) {
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, err
	}
	compiled, err := regexp.Compile(text)
	return &pattern{compiled, literalsOf(tree)}, err
}

func mustCompile(text string) *pattern {
	p, err := compile(text)
	if err != nil {
		panic(err)
	}
	return p
}

func literalsOf(re *syntax.Regexp) (literals []string) {
	switch re.Op {
	case syntax.OpLiteral:
		if len(re.Rune) >= gram && slices.Max(re.Rune) < utf8.RuneSelf {
			return []string{string(re.Rune)}
		}
	case syntax.OpCapture, syntax.OpPlus:
		return literalsOf(re.Sub[0])
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if found := literalsOf(sub); found != nil && shortest(found) >= shortest(literals) {
				literals = found
			}
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			found := literalsOf(sub)
			if found == nil {
				return nil
			}
			literals = append(literals, found...)
		}
	default:
	}
	return literals
}

func shortest(texts []string) int {
	if texts == nil {
		return 0
	}
	return len(slices.MinFunc(texts, func(a, b string) int { return len(a) - len(b) }))
}

// sieve finds in one pass the few patterns that a line might fit. Running every
// regular expression on every line is some hundred times slower.
type sieve struct {
	buckets [][]clue
	slots   [1 << 16]uint16 // by hash; an index of buckets, or 0
	always  []*pattern
}

type clue struct {
	literal []byte
	pattern *pattern
}

// starts compares the last letter first, because many literals begin alike.
func (c clue) starts(text []byte) bool {
	last := len(c.literal) - 1
	return len(text) > last && text[last]|0x20 == c.literal[last]|0x20 && bytes.EqualFold(text[:last+1], c.literal)
}

// hash is the same for either case of a letter.
func hash(text []byte) uint16 {
	return uint16((binary.LittleEndian.Uint32(text) | 0x20202020) * 0x9E3779B1 >> 16)
}

func newSieve(patterns []*pattern) *sieve {
	s := &sieve{buckets: make([][]clue, 1)}
	for _, p := range patterns {
		if p.literals == nil || len(s.buckets)+len(p.literals) >= len(s.slots) {
			s.always = append(s.always, p)
			continue
		}
		for _, literal := range p.literals {
			slot := &s.slots[hash([]byte(literal))]
			if *slot == 0 {
				*slot, s.buckets = uint16(len(s.buckets)), append(s.buckets, nil) //nolint:gosec // bounded above
			}
			s.buckets[*slot] = append(s.buckets[*slot], clue{[]byte(literal), p})
		}
	}
	return s
}

// sift appends the patterns that line might fit.
func (s *sieve) sift(into []*pattern, line []byte) []*pattern {
	into = append(into, s.always...)
	for ; len(line) >= gram; line = line[1:] {
		slot := s.slots[hash(line)]
		if slot == 0 {
			continue
		}
		for _, c := range s.buckets[slot] {
			if c.starts(line) && !slices.Contains(into, c.pattern) {
				into = append(into, c.pattern)
			}
		}
	}
	return into
}
