package gitstore

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Signature says who made a commit, and when.
type Signature struct {
	Name  string    `json:"name"`
	Email string    `json:"email"`
	Date  time.Time `json:"date"`
}

// String returns the signature as a commit holds it.
func (s Signature) String() string {
	return fmt.Sprintf("%s <%s> %d %s", s.Name, s.Email, s.Date.Unix(), s.Date.Format("-0700"))
}

// Valid reports whether a commit can hold the signature.
func (s Signature) Valid() bool {
	return s.Name != "" && s.Email != "" && !strings.ContainsAny(s.Name+s.Email, "<>\n\x00") && s.Date.Unix() >= 0
}

var signaturePattern = regexp.MustCompile(`^(.*?) ?<(.*)> (\d+) `)

func parseSignature(text string) Signature {
	m := signaturePattern.FindStringSubmatch(text)
	if m == nil {
		return Signature{}
	}
	seconds, _ := strconv.ParseInt(m[3], 10, 64)
	return Signature{Name: m[1], Email: m[2], Date: time.Unix(seconds, 0).UTC()}
}

// Commit is a git commit. Its SHA depends on the other fields and nothing else.
type Commit struct {
	SHA       string
	Tree      string
	Parents   []string
	Author    Signature
	Committer Signature
	Message   string
}

// Commit reads a commit.
func (s *Store) Commit(sha string) (Commit, error) {
	if known, ok := s.commits.Load(sha); ok {
		commit, _ := known.(Commit)
		return commit, nil
	}
	object, err := s.Object(sha)
	if err != nil {
		return Commit{}, err
	}
	if object.Kind != "commit" {
		return Commit{}, ErrMissing
	}
	c := parseCommit(string(object.Data))
	c.SHA = object.SHA
	s.commits.Store(c.SHA, c)
	return c, nil
}

func parseCommit(text string) Commit {
	header, message, _ := strings.Cut(text, "\n\n")
	c := Commit{Message: message}
	for line := range strings.SplitSeq(header, "\n") {
		switch field, value, _ := strings.Cut(line, " "); field {
		case "tree":
			c.Tree = value
		case "parent":
			c.Parents = append(c.Parents, value)
		case "author":
			c.Author = parseSignature(value)
		case "committer":
			c.Committer = parseSignature(value)
		}
	}
	return c
}

func (c Commit) encode() string {
	var text strings.Builder
	fmt.Fprintf(&text, "tree %s\n", c.Tree)
	for _, parent := range c.Parents {
		fmt.Fprintf(&text, "parent %s\n", parent)
	}
	fmt.Fprintf(&text, "author %s\ncommitter %s\n\n%s", c.Author, c.Committer, c.Message)
	return text.String()
}

// WriteCommit stores a commit and returns it as stored.
func (s *Store) WriteCommit(c Commit) (Commit, error) {
	sha, err := s.write("commit", []byte(c.encode()))
	if err != nil {
		return Commit{}, err
	}
	return s.Commit(sha)
}

// Log returns the SHAs that head reaches and base, if given, does not, newest
// first. With paths, it returns only the commits that change one of them.
func (s *Store) Log(base, head string, paths ...string) ([]string, error) {
	args := []string{"--literal-pathspecs", "rev-list", "--date-order", head}
	if base != "" {
		args = append(args, "^"+base)
	}
	out, err := s.ask(slices.Concat(args, []string{"--"}, paths)...)
	return strings.Fields(string(out)), err
}

// ancestors returns the commits that head reaches, itself included.
func (s *Store) ancestors(head string) (map[string]Commit, error) {
	reached := map[string]Commit{}
	for next := []string{head}; len(next) > 0; next = next[1:] {
		if _, seen := reached[next[0]]; seen {
			continue
		}
		commit, err := s.Commit(next[0])
		if err != nil {
			return nil, err
		}
		reached[commit.SHA], next = commit, append(next, commit.Parents...)
	}
	return reached, nil
}

// MergeBase returns the best common ancestor of two commits, or ErrMissing.
// Of several, as after criss-cross merges, it takes the latest.
func (s *Store) MergeBase(a, b string) (string, error) {
	common, errA := s.ancestors(a)
	ofB, errB := s.ancestors(b)
	if err := errors.Join(errA, errB); err != nil {
		return "", err
	}
	maps.DeleteFunc(common, func(sha string, _ Commit) bool { return ofB[sha].SHA == "" })
	for _, commit := range slices.Collect(maps.Values(common)) {
		for _, parent := range commit.Parents {
			delete(common, parent)
		}
	}
	if len(common) == 0 {
		return "", ErrMissing
	}
	return slices.MaxFunc(slices.Collect(maps.Values(common)), func(a, b Commit) int {
		return cmp.Or(a.Committer.Date.Compare(b.Committer.Date), cmp.Compare(a.SHA, b.SHA))
	}).SHA, nil
}

// Contains reports whether commit is head or one of its ancestors.
func (s *Store) Contains(head, commit string) (bool, error) {
	reached, err := s.ancestors(head)
	return reached[commit].SHA != "", err
}

// File is a file to import.
type File struct {
	Mode string
	Data []byte
}

// Import makes the first commit of a branch, in one process however many files it has.
func (s *Store) Import(branch, message string, author Signature, files map[string]File) error {
	var stream bytes.Buffer
	fmt.Fprintf(&stream, "commit refs/heads/%s\ncommitter %s\ndata %d\n%s\n", branch, author, len(message), message)
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file := files[name]
		fmt.Fprintf(&stream, "M %s inline \"%s\"\ndata %d\n%s\n", file.Mode, quote.Replace(name), len(file.Data), file.Data)
	}
	_, err := s.git(stream.Bytes(), "fast-import", "--quiet")
	return err
}
