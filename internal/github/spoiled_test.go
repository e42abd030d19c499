package github

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightbump/nightbump/internal/github/resource"
	"github.com/nightbump/nightbump/internal/sandbox"
	"github.com/nightbump/nightbump/internal/sandbox/sandboxtest"
)

const smokeCommand = "test-config --config-files configs/nvidia-master.yaml --config-keys qwen3.5-fp8-h200-sglang --smoke"

func (w world) dispatch(t *testing.T) int64 {
	t.Helper()
	inputs := map[string]string{"ref": "main", "test-name": "x", "generate-cli-command": smokeCommand}
	return must(w.bot.Dispatch(t.Context(), "e2e-tests.yml", inputs))(t)
}

func (w world) awaitEnd(t *testing.T, run int64) {
	t.Helper()
	w.raw.Await(fmt.Sprint(run), "completed")
}

// direct returns a client that goes past the proxy which checks the traffic, and has an empty cache.
func (w world) direct(t *testing.T, changes ...func(*Options)) *Client {
	t.Helper()
	options := w.options
	options.URL = w.GitHub
	for _, change := range changes {
		change(&options)
	}
	return must(Connect(t.Context(), options))(t)
}

func readAll(body io.ReadCloser, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(body)
	return data, errors.Join(err, body.Close())
}

// A spoiled call may fail, but it never gives a false answer, and leaves none in a cache.
func TestASpoiledCallFailsOrTellsTheTruth(t *testing.T) {
	var spoiler sandboxtest.Spoiler
	w, ctx := newWorld(t, sandbox.Options{Middleware: spoiler.Wrap}), t.Context()
	pull, run := w.open(t, "bot/one"), w.dispatch(t)
	do(t, w.bot.AddComment(ctx, pull.Number, "text"))
	w.awaitEnd(t, run)
	main := must(w.bot.Tip(ctx))(t).Commit
	artifact, job := must(w.bot.Artifacts(ctx, run))(t)[0], must(w.bot.Jobs(ctx, run))(t)[0]
	comment := must(w.bot.Comments(ctx, pull.Number))(t)[0]

	type call func(context.Context, *Client) (any, error)
	for name, test := range map[string]struct {
		call    call
		listing bool // an empty one cannot be told from the truth
	}{
		"pull": {call: func(ctx context.Context, c *Client) (any, error) {
			got, err := c.Pull(ctx, pull.Number)
			return got.Open, err
		}},
		"head":     {call: func(ctx context.Context, c *Client) (any, error) { return c.Head(ctx, "bot/one") }},
		"run":      {call: func(ctx context.Context, c *Client) (any, error) { return c.Run(ctx, run) }},
		"ancestor": {call: func(ctx context.Context, c *Client) (any, error) { return c.IsAncestor(ctx, main, pull.Head) }},
		"writer":   {call: func(ctx context.Context, c *Client) (any, error) { return c.CanWrite(ctx, w.MaintainerLogin) }},
		"artifact": {call: func(ctx context.Context, c *Client) (any, error) { return readAll(c.OpenArtifact(ctx, artifact)) }},
		"log":      {call: func(ctx context.Context, c *Client) (any, error) { return readAll(c.OpenJobLog(ctx, job.ID)) }},
		"file": {call: func(ctx context.Context, c *Client) (any, error) {
			snapshot, err := c.Snapshot(ctx, pull.Head)
			if err != nil {
				return nil, err
			}
			return fs.ReadFile(snapshot.Files, "new.txt")
		}},
		"jobs":     {listing: true, call: func(ctx context.Context, c *Client) (any, error) { return c.Jobs(ctx, run) }},
		"comments": {listing: true, call: func(ctx context.Context, c *Client) (any, error) { return c.Comments(ctx, pull.Number) }},
	} {
		spoiler.Heal()
		truth := fmt.Sprint(must(test.call(ctx, w.direct(t)))(t))
		for _, way := range sandboxtest.Ways {
			for _, request := range spoiler.Seen() {
				if !strings.Contains(routesOf[name], " "+request.Service+request.Route+" ") || request.Method != http.MethodGet {
					continue
				}
				client, before := w.direct(t), spoiler.Spoiled()
				if way == sandboxtest.Stall {
					client.wire.timeout = 200 * time.Millisecond
				}
				spoiler.Spoil(request, way, time.Hour)
				got, err := test.call(ctx, client)
				unknowable := test.listing && way == sandboxtest.EmptyList
				if err == nil && fmt.Sprint(got) != truth && !unknowable {
					t.Errorf("%s under %s: got %.200v", request, way, got)
				}
				if IsGone(err) && (way != sandboxtest.Status404 || request.Service != "github" || name == "artifact") {
					t.Errorf("%s under %s is gone: %v", request, way, err)
				}
				if spoiler.Spoiled() == before && way != sandboxtest.Stall {
					t.Errorf("%s made no request %s", name, request)
				}
				spoiler.Heal()
				client.wire.timeout = defaultTimeout
				if got := fmt.Sprint(must(test.call(ctx, client))(t)); got != truth {
					t.Errorf("%s after %s: got %.200s", request, way, got)
				}
			}
		}
	}
	for name, routes := range routesOf {
		for route := range strings.FieldsSeq(routes) {
			if !slices.ContainsFunc(spoiler.Seen(), func(r sandboxtest.Request) bool { return r.Service+r.Route == route }) {
				t.Errorf("%s was not tried on %s; the requests are %v", name, route, spoiler.Seen())
			}
		}
	}

	// A write that did not happen never passes for one that did.
	do(t, w.bot.AddLabels(ctx, pull.Number, []string{"on"}))
	client := w.direct(t)
	for _, way := range []sandboxtest.Way{sandboxtest.HTML, sandboxtest.EmptyList} {
		spoiler.SpoilShare(1, 1, way)
		_, dispatchErr := client.Dispatch(ctx, "e2e-tests.yml", nil)
		_, draftErr := client.CreateDraft(ctx, "other", "title", "")
		for i, err := range []error{
			dispatchErr, draftErr, client.Cancel(ctx, run), client.RerunFailed(ctx, run), client.ClosePull(ctx, pull.Number),
			client.AddComment(ctx, pull.Number, "x"), client.EditComment(ctx, comment.ID, "x"), client.DeleteComment(ctx, comment.ID),
			client.AddLabels(ctx, pull.Number, []string{"x"}), client.RemoveLabel(ctx, pull.Number, "on"),
			client.CreateBranch(ctx, "x", main), client.AdvanceBranch(ctx, "x", main), client.DeleteBranch(ctx, "bot/one"),
			client.SetDraft(ctx, resource.Pull{}, true),
		} {
			if err == nil || Status(err) != 0 {
				t.Errorf("write %d under %s gave %v", i, way, err)
			}
		}
	}
}

// routesOf names the requests that each call of TestASpoiledCallFailsOrTellsTheTruth makes.
var routesOf = map[string]string{
	"pull": " github/pulls/N ", "head": " github/git/ref/heads/BRANCH ", "run": " github/actions/runs/N ",
	"ancestor": " github/compare/RANGE ", "writer": " github/collaborators/NAME/permission ",
	"artifact": " github/actions/artifacts/N/zip storage/blobs/N ", "log": " github/actions/jobs/N/logs storage/blobs/N ",
	"file": " github/git/commits/SHA github/git/trees/SHA?recursive github/git/blobs/SHA ",
	"jobs": " github/actions/runs/N/jobs ", "comments": " github/issues/N/comments ",
}
