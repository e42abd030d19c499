package activities

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/github"
	"github.com/nightbump/nightbump/internal/report"
)

const (
	boardMarker bump.Marker = "dashboard"
	// boardInterval is a little under the default poll, so that no tick just misses it.
	boardInterval = 55 * time.Second
)

// boardCache is what a worker knows of the dashboard issue.
type boardCache struct {
	sync.Mutex
	looked time.Time
	body   string // as last drawn
}

// redrawBoard is drawBoard, however lately that has looked.
func (a *Activities) redrawBoard(ctx context.Context) error {
	a.board.Lock()
	a.board.looked = time.Time{}
	a.board.Unlock()
	return a.drawBoard(ctx, time.Now())
}

// drawBoard brings the dashboard issue up to date. One that a person has closed is left so.
func (a *Activities) drawBoard(ctx context.Context, now time.Time) error {
	cache := &a.board
	cache.Lock()
	defer cache.Unlock()
	if now.Sub(cache.looked) < boardInterval {
		return nil
	}
	cache.looked = now
	overview, err := Overview(ctx, a)
	if err != nil {
		return err
	}
	title, body, err := a.Renderer.Board(report.NewBoard(overview))
	if body = boardMarker.On(body); err != nil || body == cache.body {
		return err
	}
	// A person may have closed it, or another worker edited it.
	issues, err := a.GitHub.OwnIssues(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(issues, func(issue github.Issue) bool { return boardMarker.Marks(issue.Body) })
	switch {
	case i < 0:
		err = a.GitHub.CreateIssue(ctx, title, body)
	case issues[i].Open && strings.TrimSpace(issues[i].Body) != body:
		err = a.GitHub.EditIssue(ctx, issues[i].Number, body)
	}
	if err == nil {
		cache.body = body
	}
	return err
}
