package repair

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/engine/triage"
	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/pin"
)

const (
	defaultTimeout = 20 * time.Minute
	// pipeGrace is how long a child that outlives the command may hold its output open.
	pipeGrace = time.Second
)

// Command is a team's own program that repairs launch files. It runs as this
// process's user: the guard bounds what is committed, not what the program does.
type Command struct {
	Argv    []string // empty when there is none
	Env     []string // NAME=value
	Timeout time.Duration
}

// request is what the command reads on its standard input.
type request struct {
	triage.Diagnosis
	Files []string `json:"files"`
	Moves []move   `json:"moves"`
}

type move struct {
	Key  string `json:"key"`
	From string `json:"from"`
	To   string `json:"to"`
}

// Run lets the command edit a copy of the launch files of the keys that move. A
// command that fails, is slow or oversteps gives a Refusal, not an error.
func (c Command) Run(ctx context.Context, repo Repo, change pin.Change, diagnosis triage.Diagnosis) (Patch, error) {
	if len(c.Argv) == 0 {
		return Patch{}, nil
	}
	places, err := launchPlaces(repo, change)
	if err != nil {
		return Patch{}, err
	} else if len(places) == 0 {
		return Patch{Refusal: "the keys that move have no launch file in this repository"}, nil
	}
	paths := slices.Sorted(maps.Keys(places))
	given := map[string][]byte{}
	for _, path := range paths {
		if given[path], err = fs.ReadFile(repo.FS(), path); err != nil {
			return refusedIfBadInput(err)
		}
	}
	space, err := newWorkspace(given)
	if err != nil {
		return Patch{}, err
	}
	defer space.remove()

	moves := lists.Map(change.Moves, func(m pin.Move) move { return move{m.Key, m.From, m.To} })
	summary, failure := c.execute(ctx, space, request{diagnosis, paths, moves})
	if ctx.Err() != nil {
		return Patch{}, ctx.Err()
	} else if failure != nil {
		return Patch{Refusal: failure.Error()}, nil
	}
	files, violations := space.changes()
	for _, path := range paths {
		for _, secret := range c.secrets() {
			if bytes.Count(files[path], []byte(secret)) > bytes.Count(given[path], []byte(secret)) {
				// Nothing more is said of the file, as a quote might hold a part of it.
				return Patch{Refusal: violation{path, ruleSecret, "the value of a variable that the command was given"}.String()}, nil
			}
		}
	}
	patch, err := guarded(repo, change, Patch{Files: files, Summary: summary}, violations)
	patch.Refusal = hide(patch.Refusal, c.secrets())
	return patch, err
}

func (c Command) secrets() (values []string) {
	for _, variable := range c.Env {
		if _, value, _ := strings.Cut(variable, "="); len(value) >= minSecretBytes {
			values = append(values, value)
		}
	}
	return values
}

func (c Command) execute(ctx context.Context, space workspace, asked request) (summary string, err error) {
	// A relative path is meant from where the agent runs, not from the copy.
	program, err := exec.LookPath(c.Argv[0])
	if err == nil {
		program, err = filepath.Abs(program)
	}
	if err != nil {
		return "", fmt.Errorf("the repair command cannot start: %w; correct repair.command", err)
	}
	timeout := cmp.Or(c.Timeout, defaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	stdin, _ := json.Marshal(asked) // text, numbers and lists
	var stdout, stderr tail
	cmd := exec.CommandContext(ctx, program, c.Argv[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = space.work(), bytes.NewReader(stdin), &stdout, &stderr, pipeGrace
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + space.home()}, c.Env...)
	switch err := runAsGroup(cmd); {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return stdout.text(c.secrets()), nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("the repair command was stopped at its time limit of %s", timeout)
	default:
		said := cmp.Or(stderr.text(c.secrets()), stdout.text(c.secrets()), "it printed nothing")
		return "", fmt.Errorf("the repair command failed (%w): %s", err, said)
	}
}
