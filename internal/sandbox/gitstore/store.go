// Package gitstore keeps a bare repository, mostly through the git command, untouched
// by the user's git configuration, hooks and environment.
package gitstore

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
)

// ErrMissing says that the repository has no such object.
var ErrMissing = errors.New("no such git object")

var objectName = regexp.MustCompile(`^[0-9a-f]{7,40}$`)

// Store is one bare repository. It is safe for concurrent use.
type Store struct {
	dir       string
	emptyBlob string
	answers   *lru.Cache[string, []byte] // to questions about objects, which never change
	commits   sync.Map                   // Commit by SHA
	trees     sync.Map                   // a tree's own []Entry, named without their folder, by SHA
	sizes     sync.Map                   // int64 by a blob's SHA
	refs      refsCache

	mu       sync.Mutex // guards the conversation with reader
	reader   *exec.Cmd  // one `git cat-file --batch` serves every read
	requests io.WriteCloser
	replies  *bufio.Reader
}

// Init creates a bare repository whose HEAD is branch.
func Init(dir, branch string) (*Store, error) {
	answers, err := lru.New[string, []byte](4096)
	if err != nil {
		return nil, err
	}
	s := &Store{dir: dir, answers: answers}
	for _, args := range [][]string{
		{"init", "--quiet", "--bare", "--template=", dir},
		{"symbolic-ref", "HEAD", "refs/heads/" + branch},
		{"config", "receive.autogc", "false"}, // commits that no ref holds yet must survive a push
	} {
		if _, err := s.git(nil, args...); err != nil {
			return nil, err
		}
	}
	if s.emptyBlob, err = s.WriteBlob(nil); err != nil {
		return nil, err
	}

	s.reader = s.command("cat-file", "--batch")
	if s.requests, err = s.reader.StdinPipe(); err != nil {
		return nil, err
	}
	replies, err := s.reader.StdoutPipe()
	if err != nil {
		return nil, err
	}
	s.replies = bufio.NewReader(replies)
	return s, s.reader.Start()
}

// Close ends the store's reader. The repository stays.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.requests.Close()
	// An interrupt from the terminal reaches the reader too, so its status says nothing.
	_ = s.reader.Wait()
	return err
}

// Object is anything that git stores.
type Object struct {
	SHA  string
	Kind string // blob, tree, commit or tag
	Data []byte
}

// Object reads an object by its SHA, which may be abbreviated.
func (s *Store) Object(sha string) (Object, error) {
	if !objectName.MatchString(sha) {
		return Object{}, ErrMissing
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := fmt.Fprintln(s.requests, sha); err != nil {
		return Object{}, fmt.Errorf("git cat-file: %w", err)
	}
	line, err := s.replies.ReadString('\n')
	if err != nil {
		return Object{}, fmt.Errorf("git cat-file: %w", err)
	}
	header := strings.Fields(line)
	if len(header) != 3 {
		return Object{}, ErrMissing
	}
	size, err := strconv.Atoi(header[2])
	if err != nil {
		return Object{}, fmt.Errorf("git cat-file: %w", err)
	}
	data := make([]byte, size+1) // a newline follows
	if _, err := io.ReadFull(s.replies, data); err != nil {
		return Object{}, fmt.Errorf("git cat-file: %w", err)
	}
	return Object{SHA: header[0], Kind: header[1], Data: data[:size]}, nil
}

// Blob returns a file's content.
func (s *Store) Blob(sha string) ([]byte, error) {
	object, err := s.Object(sha)
	if err == nil && object.Kind != "blob" {
		return nil, ErrMissing
	}
	return object.Data, err
}

// WriteBlob stores a file's content and returns its SHA.
func (s *Store) WriteBlob(data []byte) (string, error) {
	return s.write("blob", data)
}

func (s *Store) command(args ...string) *exec.Cmd {
	cmd := exec.Command("git", append([]string{"-c", "core.hooksPath=" + os.DevNull}, args...)...)
	cmd.Env = append(Environ(), "GIT_DIR="+s.dir)
	return cmd
}

// Environ returns an environment in which git knows nothing of the user.
func Environ() []string {
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GIT_") })
	return append(env,
		"GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull,
		"HOME="+os.DevNull, "XDG_CONFIG_HOME="+os.DevNull, "LC_ALL=C",
		"GIT_DEFAULT_HASH=sha1", "GIT_DEFAULT_REF_FORMAT=files")
}

func (s *Store) git(stdin []byte, args ...string) ([]byte, error) {
	cmd := s.command(args...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("git %s: %w: %s", strings.Join(cmd.Args[3:], " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}

// ask runs a command whose arguments name objects only by SHA, at most once.
func (s *Store) ask(args ...string) ([]byte, error) {
	return s.remember(strings.Join(args, " "), func() ([]byte, error) { return s.git(nil, args...) })
}

func (s *Store) remember(question string, answer func() ([]byte, error)) ([]byte, error) {
	if out, ok := s.answers.Get(question); ok {
		return out, nil
	}
	out, err := answer()
	if err == nil {
		s.answers.Add(question, out)
	}
	return out, err
}
