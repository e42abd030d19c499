package report

import (
	"slices"
	"strconv"
	"strings"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/pin"
	"github.com/nightbump/nightbump/internal/report/markdown"
	"github.com/nightbump/nightbump/internal/results"
)

// Board is the fleet as the dashboard issue shows it. Rows keep their order,
// and a list that is too long loses its end.
type Board struct {
	Ready, Decision, Running, Parked, Queued, Ended []BoardRow

	PausedBy string // empty unless the fleet is paused
}

// BoardRow is one bump. Whatever is unknown, or does not apply, is zero.
type BoardRow struct {
	Change    pin.Change
	PR        int
	URL       string
	Stage     bump.Stage
	RunURL    string
	Wait      bump.Wait
	Outcome   bump.OutcomeName
	Reason    bump.Reason
	Detail    string
	Verdict   results.Verdict
	Mergeable *bool
	Owners    []string // shown, never mentioned
	GPUHours  float64  // taken so far, or the estimate for a queued one
}

const endedOnBoard = 20

// NewBoard sorts an overview into the sections of the dashboard issue.
func NewBoard(overview bump.Overview) (board Board) {
	if overview.Paused != nil {
		board.PausedBy = overview.Paused.By
	}
	sections := map[bump.Section]*[]BoardRow{
		bump.SectionReady: &board.Ready, bump.SectionDecision: &board.Decision, bump.SectionRunning: &board.Running,
		bump.SectionParked: &board.Parked, bump.SectionQueued: &board.Queued, bump.SectionEnded: &board.Ended,
	}
	for _, e := range overview.Bumps {
		row := BoardRow{
			Change: e.Change, PR: e.PR, URL: e.URL, Stage: e.Stage, RunURL: e.RunURL, Wait: e.Wait,
			Outcome: e.Outcome, Reason: e.Reason, Detail: e.Detail, Verdict: e.Verdict, Mergeable: e.Mergeable,
			Owners: e.Owners, GPUHours: e.GPUHours(),
		}
		if e.State == bump.Queued {
			row.GPUHours = e.Estimate
		}
		section := sections[bump.SectionOf(e.Summary)]
		if e.State != bump.Ended || e.PR != 0 && len(board.Ended) < endedOnBoard {
			*section = append(*section, row)
		}
	}
	return board
}

// maxBoardRows is the most that one section lists.
const maxBoardRows = 100

type boardView struct {
	Bot, PausedBy string
	Sections      []sectionView
}

type sectionView struct {
	Name           string
	Rows           []boardRowView
	Total, Omitted int
}

type boardRowView struct {
	Name, Tags, Run      string
	Stage                bump.Stage
	Wait                 waitView
	Outcome              outcomeView // its name, reason and detail
	Verdict              results.Verdict
	Conflicts, Estimated bool
	Owners               []string
	Hours                string
}

// Board writes the dashboard issue. The text depends on nothing but the board,
// so the issue needs an edit only when a bump has changed.
func (r *Renderer) Board(b Board) (title, body string, err error) {
	name, err := r.both("board-title", boardView{Bot: r.bot})
	if err != nil {
		return "", "", err
	}
	title = markdown.Truncate(strings.Join(strings.Fields(name.line()), " "), maxTitle)
	body, err = r.listing("board", maxBoardRows, func(most int) any { return newBoardView(r.bot, b, most) })
	return title, body, err
}

func newBoardView(bot string, b Board, most int) boardView {
	section := func(name string, rows []BoardRow) sectionView {
		shown, omitted := cut(rows, most)
		return sectionView{name, lists.Map(shown, func(row BoardRow) boardRowView { return newBoardRowView(bot, row) }), len(rows), omitted}
	}
	return boardView{Bot: bot, PausedBy: markdown.Code(b.PausedBy), Sections: []sectionView{
		section("ready", b.Ready), section("decision", b.Decision), section("running", b.Running),
		section("parked", b.Parked), section("queued", b.Queued), section("ended", b.Ended),
	}}
}

func newBoardRowView(bot string, row BoardRow) boardRowView {
	tags := unique(lists.Map(row.Change.Moves, func(m pin.Move) string { return shortImage(m.To) }))
	v := boardRowView{
		Name: markdown.Code(row.Change.Family), Tags: strings.Join(tags, " "), Run: runLink(row.RunURL), Stage: row.Stage, Wait: newWaitView(row.Wait),
		Estimated: row.Outcome == "", Verdict: row.Verdict,
		Outcome:   outcomeView{Bump: bumpView{Bot: bot, ChecksOnly: row.Stage == bump.Checks}, Name: row.Outcome, Reason: row.Reason, Detail: markdown.Code(row.Detail)},
		Conflicts: row.Mergeable != nil && !*row.Mergeable, Owners: lists.Map(row.Owners, ownerName), Hours: hours(row.GPUHours),
	}
	// The section's heading already says this.
	if slices.Contains([]bump.WaitReason{bump.WaitRun, bump.WaitReview, bump.WaitDecision}, row.Wait.Reason) {
		v.Wait = waitView{}
	}
	// The end of a cool-down is fixed. Other deadlines move with the clock.
	if row.Wait.Reason != bump.WaitRest {
		v.Wait.Until = ""
	}
	if row.PR != 0 {
		v.Name = markdown.Link("#"+strconv.Itoa(row.PR), row.URL) + " " + v.Name
	}
	return v
}

// ownerName drops the "@", so that the name notifies nobody even when copied.
func ownerName(owner string) string { return markdown.Code(strings.TrimPrefix(owner, "@")) }
