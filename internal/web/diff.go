package web

import (
	"context"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
)

const (
	mostDiffLines = 2000
	longestLine   = 2000 // bytes

	// A person's push changes no summary, so a diff is read again after a while.
	diffLife       = 5 * time.Minute
	failedDiffLife = 30 * time.Second
)

// revision changes whenever the agent may have pushed.
type revision struct {
	pr      int
	updated int64
}

type diff struct {
	Files   []diffFile
	Cut     bool
	Trouble string
	expires time.Time
}

type diffFile struct {
	Path  string
	Lines []diffLine
}

type diffLine struct{ Kind, Text string }

// diffOf is cached, since an open page refreshes every few seconds and GitHub's quota is the agent's.
func (s *site) diffOf(ctx context.Context, summary bump.Summary) diff {
	key := revision{summary.PR, summary.Updated.UnixNano()}
	if kept, found := s.diffs.Get(key); found && time.Now().Before(kept.expires) {
		return kept
	}
	// A read that was cancelled, as when the tab closes, must not be cached as a failure.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), partPatience)
	defer cancel()
	text, err := s.Backend.Diff(ctx, summary.PR)
	d := parseDiff(text)
	d.expires = time.Now().Add(diffLife)
	if err != nil {
		d = diff{Trouble: err.Error(), expires: time.Now().Add(failedDiffLife)}
	}
	s.diffs.Add(key, d)
	return d
}

// parseDiff splits a unified diff into files, with or without git's own headers.
func parseDiff(text string) (d diff) {
	lines := strings.SplitN(strings.TrimSuffix(text, "\n"), "\n", mostDiffLines+1)
	d.Cut = len(lines) > mostDiffLines
	if d.Cut {
		lines = lines[:mostDiffLines]
	}
	starts := func(i int, prefix string) bool { return i < len(lines) && strings.HasPrefix(lines[i], prefix) }
	inGitHeader := false
	for i := 0; i < len(lines); i++ {
		line := strings.Clone(strings.TrimSuffix(lines[i][:min(len(lines[i]), longestLine)], "\r"))
		d.Cut = d.Cut || len(lines[i]) > longestLine
		switch {
		case starts(i, "diff --git "):
			_, path, _ := strings.Cut(line, " b/")
			d.Files, inGitHeader = append(d.Files, diffFile{Path: path}), true
		// A "---" line without a "+++" line is no header, but a removed line that began with two dashes.
		case starts(i, "--- ") && starts(i+1, "+++ ") && (inGitHeader || !starts(i+2, " ") && !starts(i+2, "+")):
			i++
			path := strings.TrimSuffix(lines[i][len("+++ "):min(len(lines[i]), longestLine)], "\r")
			if path == "/dev/null" {
				path = strings.TrimPrefix(line, "--- a/")
			}
			if !inGitHeader {
				d.Files = append(d.Files, diffFile{Path: strings.Clone(strings.TrimPrefix(path, "b/"))})
			}
		case len(d.Files) == 0, inGitHeader && starts(i, "index "):
		default:
			inGitHeader = inGitHeader && !starts(i, "@@")
			file := &d.Files[len(d.Files)-1]
			file.Lines = append(file.Lines, diffLine{lineKinds[line[:min(len(line), 1)]], line})
		}
	}
	return d
}

var lineKinds = map[string]string{"+": "added", "-": "removed", "@": "hunk"}
