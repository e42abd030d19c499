package report

import (
	"slices"
	"strconv"

	"github.com/nightbump/nightbump/internal/report/markdown"
)

type waitView struct {
	Reason        WaitReason
	Detail, Until string
}

func newWaitView(w Wait) waitView {
	v := waitView{Reason: w.Reason, Detail: markdown.Code(w.Detail), Until: moment(w.Until)}
	switch w.Reason {
	case WaitOtherPull:
		v.Detail = markdown.Link(v.Detail, w.Detail)
	case WaitBadImage, WaitRejected:
		v.Detail = shortImage(w.Detail)
	default:
	}
	return v
}

type eventView struct {
	Time          string
	Kind          EventKind
	Stage         Stage
	Run           string
	Conclusion    string
	Wait          waitView
	Actor, Detail string
}

func newEventView(e Event) eventView {
	v := eventView{
		Time: moment(e.At), Kind: e.Kind, Stage: e.Stage, Conclusion: markdown.Word(e.Conclusion),
		Wait: newWaitView(e.Wait), Actor: markdown.Code(e.Actor), Detail: markdown.Code(shortHashes(e.Detail)),
	}
	if e.Kind == Probing || e.Kind == Retargeted {
		v.Detail = shortImage(e.Detail)
	}
	if e.RunID != 0 {
		label := strconv.FormatInt(e.RunID, 10)
		if e.Attempt > 1 {
			label += " / attempt " + strconv.Itoa(e.Attempt)
		}
		v.Run = markdown.Link(label, e.RunURL)
	}
	return v
}

type statusView struct {
	Now      eventView
	Timeline []eventView
	Earlier  int // entries left out for room
}

// maxTimeline keeps the status to one comment, however long a bump lives.
const maxTimeline = 60

// incidental events leave a bump where it was.
var incidental = []EventKind{KeptCurrent, Duplicate, Asked, SyncDeclined}

func newStatusView(timeline []Event, most int) statusView {
	v := statusView{Now: eventView{Kind: Opened}, Earlier: max(len(timeline)-most, 0)}
	v.Timeline = mapped(timeline[v.Earlier:], newEventView)
	for i, e := range slices.Backward(timeline) {
		// A held sync is news only until the next one is made.
		answered := e.Kind == SyncHeld && slices.ContainsFunc(timeline[i:], func(e Event) bool { return e.Kind == KeptCurrent })
		if !answered && !slices.Contains(incidental, e.Kind) {
			v.Now = newEventView(e)
			break
		}
	}
	return v
}
