package fleet

import (
	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/report"
)

const endedOnBoard = 20

// Board sorts an overview into the sections of the dashboard issue.
func Board(overview bump.Overview) (board report.Board) {
	if overview.Paused != nil {
		board.PausedBy = overview.Paused.By
	}
	for _, e := range overview.Bumps {
		row := report.BoardRow{
			Change: e.Change, PR: e.PR, URL: e.URL, Stage: e.Stage, RunURL: e.RunURL, Wait: e.Wait,
			Outcome: e.Outcome, Reason: e.Reason, Detail: e.Detail, Verdict: e.Verdict, Mergeable: e.Mergeable,
			Owners: e.Owners, GPUHours: e.GPUHours(),
		}
		if e.State == bump.Queued {
			row.GPUHours = e.Estimate
		}
		switch {
		case e.State == bump.Awaiting && e.Outcome == bump.Validated:
			board.Ready = append(board.Ready, row)
		case e.State == bump.Awaiting:
			board.Decision = append(board.Decision, row)
		case e.State == bump.Queued:
			board.Queued = append(board.Queued, row)
		case e.State == bump.Working, e.Running:
			board.Running = append(board.Running, row)
		case e.State == bump.Parked:
			board.Parked = append(board.Parked, row)
		case e.PR != 0 && len(board.Ended) < endedOnBoard:
			board.Ended = append(board.Ended, row)
		}
	}
	return board
}
