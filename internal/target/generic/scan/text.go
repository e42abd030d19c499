package scan

import (
	"bytes"
	"slices"
	"strings"
)

// file is one file that was read.
type file struct {
	path      string
	data      []byte
	documents []*node
	broken    bool // its own parser refused it
	starts    []int
}

// line returns the number of the line that holds an offset.
func (f *file) line(offset int) int {
	if f.starts == nil {
		end := 0
		for line := range bytes.Lines(f.data) {
			f.starts = append(f.starts, end)
			end += len(line)
		}
	}
	number, _ := slices.BinarySearch(f.starts, offset+1)
	return max(number, 1)
}

// lineAround returns the line that holds an offset, without its line feed.
func (f *file) lineAround(offset int) Span {
	start := bytes.LastIndexByte(f.data[:offset], '\n') + 1
	length := bytes.IndexByte(f.data[offset:], '\n')
	if length < 0 {
		return Span{start, len(f.data)}
	}
	return Span{start, offset + length}
}

func (f *file) slice(s Span) string { return string(f.data[s.Start:s.End]) }

// text is a string that remembers where each of its parts is written.
type text []part

type part struct {
	value   string
	owner   *node // in whose value it is written; nil for a separator that no file holds
	start   int
	unknown bool // a variable or an expression that has no known value
}

// place identifies a byte among all files.
type place struct {
	file   *file
	offset int
}

func (p part) place() place { return place{p.owner.file, p.start} }

func (p part) span() Span { return Span{p.start, p.start + len(p.value)} }

func separator(value string) text { return text{{value: value}} }

func (t text) String() string {
	if len(t) == 1 {
		return t[0].value
	}
	var all strings.Builder
	for _, p := range t {
		all.WriteString(p.value)
	}
	return all.String()
}

// unknownByte stands for each byte of an unknown part.
const unknownByte = "\x00"

// masked is String with the unknown parts blotted out, so that they read as one word.
func (t text) masked() string {
	var all strings.Builder
	for _, p := range t {
		if p.unknown {
			all.WriteString(strings.Repeat(unknownByte, len(p.value)))
		} else {
			all.WriteString(p.value)
		}
	}
	return all.String()
}

func (t text) length() int {
	total := 0
	for _, p := range t {
		total += len(p.value)
	}
	return total
}

func (t text) slice(start, end int) text {
	var kept text
	for _, p := range t {
		size := len(p.value)
		if from, to := max(start, 0), min(end, size); from < to {
			p.value, p.start = p.value[from:to], p.start+from
			kept = append(kept, p)
		}
		start, end = start-size, end-size
	}
	return kept
}

func (t text) from(start int) text { return t.slice(start, t.length()) }

// unquoted drops the spaces and the quotes around a text.
func (t text) unquoted() text {
	whole := t.String()
	start := len(whole) - len(strings.TrimLeft(whole, " \t\r\n\"'"))
	return t.slice(start, len(strings.TrimRight(whole, " \t\r\n\"'")))
}

func (t text) asUnknown() text {
	marked := slices.Clone(t)
	for i := range marked {
		marked[i].unknown = true
	}
	return marked
}

func (t text) resolved() bool {
	return !slices.ContainsFunc(t, func(p part) bool { return p.unknown })
}

// written returns the parts that some file holds.
func (t text) written() text {
	return slices.DeleteFunc(slices.Clone(t), func(p part) bool { return p.owner == nil })
}
