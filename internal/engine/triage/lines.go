package triage

import (
	"bufio"
	"bytes"
	"io"
	"iter"
)

const (
	// A longer line comes in pieces, which overlap so that no match is cut in two.
	maxLineBytes = 64 << 10
	lineOverlap  = 1 << 10
	escape       = 0x1b
)

// lines yields a log's lines without the runner's timestamps and the terminal's
// colours. Each is valid until the next. A failed read ends the log.
func lines(log io.Reader) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		scanner := bufio.NewScanner(log)
		scanner.Buffer(make([]byte, 2*maxLineBytes), 2*maxLineBytes)
		scanner.Split(splitLine)
		var plain []byte
		for scanner.Scan() {
			line := withoutTimestamp(scanner.Bytes())
			if bytes.IndexByte(line, escape) >= 0 {
				plain = appendWithoutColours(plain[:0], line)
				line = plain
			}
			if len(line) > 0 && !yield(line) {
				return
			}
		}
	}
}

// splitLine also ends a line at a carriage return, as a progress bar does.
func splitLine(data []byte, atEOF bool) (int, []byte, error) {
	line := data[:min(len(data), maxLineBytes)]
	end := bytes.IndexByte(line, '\n')
	if end >= 0 {
		line = line[:end]
	}
	if i := bytes.IndexByte(line, '\r'); i >= 0 {
		end = i
	}
	switch {
	case end >= 0:
		return end + 1, line[:end], nil
	case len(line) == maxLineBytes:
		return maxLineBytes - lineOverlap, line, nil
	case atEOF && len(line) > 0:
		return len(line), line, nil
	default:
		return 0, nil, nil
	}
}

// withoutTimestamp also drops the job and the step that `gh run view --log` puts before a timestamp.
func withoutTimestamp(line []byte) []byte {
	text, stamped := cutTimestamp(line)
	if stamped {
		return text
	}
	_, afterJob, _ := bytes.Cut(line, []byte("\t"))
	_, afterStep, _ := bytes.Cut(afterJob, []byte("\t"))
	if rest, stamped := cutTimestamp(afterStep); stamped {
		return rest
	}
	return text
}

func cutTimestamp(line []byte) (rest []byte, found bool) {
	line = bytes.TrimPrefix(line, []byte("\ufeff"))
	if len(line) < len("2006-01-02T15:04:05Z") || line[4] != '-' || line[10] != 'T' {
		return line, false
	}
	if stamp, rest, _ := bytes.Cut(line, []byte(" ")); bytes.HasSuffix(stamp, []byte("Z")) {
		return rest, true
	}
	return line, false
}

func appendWithoutColours(into, line []byte) []byte {
	for {
		text, rest, found := bytes.Cut(line, []byte{escape, '['})
		into = append(into, text...)
		if !found {
			return into
		}
		for len(rest) > 0 && rest[0] >= '0' && rest[0] <= '?' {
			rest = rest[1:]
		}
		line = rest[min(1, len(rest)):]
	}
}
