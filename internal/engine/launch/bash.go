package launch

import (
	"bytes"
	"errors"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/nightbump/nightbump/internal/files/input"
)

// maxTextKeys bounds how often a script is parsed again.
const maxTextKeys = 200

// ParseBash parses a script as people save it. Positions are offsets into data.
func ParseBash(path string, data []byte) (*syntax.File, error) {
	if bytes.HasPrefix(data, []byte{0xFF, 0xFE}) || bytes.HasPrefix(data, []byte{0xFE, 0xFF}) {
		return nil, input.At(path, 1, "is saved as UTF-16; save it as UTF-8")
	}
	if bytes.Contains(data, []byte("\r")) && !bytes.Contains(data, []byte("\n")) {
		return nil, input.At(path, 1, "ends its lines with CR alone; save it with LF")
	}
	if rest, found := bytes.CutPrefix(data, []byte(byteOrderMark)); found {
		data = append([]byte("   "), rest...)
	}
	file, data, err := parseWithTextKeys(data)
	if err == nil {
		if ended := endComments(file, data); !bytes.Equal(ended, data) {
			file, _, err = parseWithTextKeys(ended)
		}
	}
	if fault, is := errors.AsType[syntax.ParseError](err); is {
		return nil, input.At(path, int(fault.Pos.Line()), "is not valid Bash: %s; bash -n shows more", fault.Text)
	} else if err != nil {
		return nil, input.At(path, 0, "is not valid Bash: %v", err)
	}
	return file, nil
}

// parseWithTextKeys also returns the text that parsed, which is as long as data.
func parseWithTextKeys(data []byte) (*syntax.File, []byte, error) {
	for tries := 0; ; tries++ {
		file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(bytes.NewReader(data), "")
		next := withoutTextKey(data, err)
		if next == nil || tries == maxTextKeys {
			return file, data, err
		}
		data = next
	}
}

// endComments blanks the backslashes that end a comment. The parser takes them
// to continue the command, and Bash does not.
func endComments(file *syntax.File, data source) []byte {
	data = bytes.Clone(data)
	for node := range syntax.Preorder(file) {
		if comment, is := node.(*syntax.Comment); is {
			start := min(int(comment.Hash.Offset()), len(data))
			for i := data.lineEnd(start) - 1; i > start && data[i] == '\\'; i-- {
				data[i] = ' '
			}
		}
	}
	return data
}

// withoutTextKey hides the colons of an array's key such as [8:1k], which the
// parser refuses as arithmetic. It returns nil if that is not the fault.
func withoutTextKey(data []byte, err error) []byte {
	fault, is := errors.AsType[syntax.ParseError](err)
	if !is {
		return nil
	}
	start := min(int(fault.Pos.Offset()), len(data))
	key, _, closed := bytes.Cut(data[start:source(data).lineEnd(start)], []byte("]"))
	if !closed || !bytes.HasPrefix(key, []byte(":")) {
		return nil
	}
	return patch{span{start, start + len(key)}, strings.ReplaceAll(string(key), ":", "_")}.apply(data)
}
