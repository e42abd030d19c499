package fleet

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/nightbump/nightbump/internal/bump"
)

const (
	maxCommands = 50
	maxAnswers  = 300
	maxReplies  = 50
	maxAsked    = 200 // keys in one command
	longestText = 400
)

// ViaGitHub marks a command that came as a comment.
const ViaGitHub = "github"

// answer is what a command was told, and what a repeat of it is.
type answer struct {
	ID      string
	Refusal *bump.Refusal `json:",omitempty"`
}

// Reply is the refusal of a comment command, to be posted.
type Reply struct {
	Command bump.Command
	Message string
}

func refuse(message string) *bump.Refusal { return &bump.Refusal{Message: clip(message)} }

func notFound(message string) *bump.Refusal {
	return &bump.Refusal{NotFound: true, Message: clip(message)}
}

// Validate refuses a command that is too large to record.
func Validate(c bump.Command) *bump.Refusal {
	texts := append([]string{c.ID, string(c.Verb), c.By, c.Via, c.Family, c.Image, c.Channel, c.Memory}, c.Keys...)
	size := 0
	for _, text := range texts {
		size += len(text)
	}
	switch {
	case slices.ContainsFunc(texts, func(text string) bool { return len(text) > longestText }):
		return refuse("no part of a command may be longer than " + strconv.Itoa(longestText) + " bytes")
	case len(c.Keys) > maxAsked || size > 4<<10:
		return refuse("a command may have 200 keys and 4 KiB at most; name the keys with a glob")
	case c.By == "":
		return refuse("a command must say who gives it")
	default:
		return nil
	}
}

func (f *Fleet) answered(id string) (*bump.Refusal, bool) {
	if i := slices.IndexFunc(f.Answers, func(a answer) bool { return a.ID == id }); i >= 0 && id != "" {
		return f.Answers[i].Refusal, true
	}
	return nil, false
}

func askOf(c bump.Command, now time.Time) Ask {
	return Ask{By: c.By, At: now, Keys: c.Keys, Image: c.Image, Channel: c.Channel}
}

// Lookup returns what must be resolved before Obey can take a command, or nil.
func (f *Fleet) Lookup(c bump.Command, now time.Time) *Query {
	if _, repeat := f.answered(c.ID); repeat || c.Verb != bump.BumpNow || len(c.Keys) == 0 {
		return nil
	}
	return f.query([]Wish{{Ask: askOf(c, now)}}, nil)
}

// Obey carries out a valid command once, or says why it does not apply. found
// answers its Lookup.
func (f *Fleet) Obey(c bump.Command, found Found, now time.Time) *bump.Refusal {
	if refusal, repeat := f.answered(c.ID); repeat {
		return refusal
	}
	if c.At.IsZero() {
		c.At = now
	}
	refusal := f.obey(c, found, now)
	f.Answers, f.settled = latest(append(f.Answers, answer{c.ID, refusal}), maxAnswers), false
	if refusal == nil {
		f.Commands = latest(append(f.Commands, c), maxCommands)
	} else if c.Via == ViaGitHub && c.PR != 0 && !f.Setup.Settings.DryRun && len(f.Replies) < maxReplies {
		f.Replies = append(f.Replies, Reply{Command: c, Message: refusal.Message})
	}
	return refusal
}

// Replied ends Steps.Reply.
func (f *Fleet) Replied() { f.Replies, f.replying, f.settled = f.Replies[1:], false, false }

// Replying reports whether a reply is being posted, which a new run of the workflow might post again.
func (f *Fleet) Replying() bool { return f.replying }

// SetCursor notes how far the comments have been read.
func (f *Fleet) SetCursor(id int64) {
	if f.Cursor == nil || id > *f.Cursor {
		f.Cursor = &id
	}
}

func (f *Fleet) obey(c bump.Command, found Found, now time.Time) *bump.Refusal {
	if c.Via == ViaGitHub && !slices.Contains([]bump.Verb{bump.Retry, bump.Stop, bump.Accept, bump.Sync, bump.Adopt}, c.Verb) {
		return refuse("a comment can say retry, stop, accept, sync or adopt")
	}
	switch c.Verb {
	case bump.Pause:
		f.Paused = cmp.Or(f.Paused, &c)
	case bump.Resume:
		f.Paused = nil
	case bump.Forget:
		if !f.forget(c.Memory) {
			return notFound("nothing is remembered as " + strconv.Quote(c.Memory))
		}
		for _, q := range f.Queue {
			q.Resolved = time.Time{} // it may have passed over an image
		}
	case bump.BumpNow:
		if len(c.Keys) == 0 {
			return f.address(c, now)
		}
		if found.Proposal == nil {
			return refuse(found.Detail)
		}
		return f.queueFirst(&queued{Proposal: *found.Proposal, Ask: askOf(c, now), Since: now, Resolved: now})
	case bump.Stop, bump.Retry, bump.Accept, bump.Sync, bump.Adopt:
		return f.address(c, now)
	default:
		return refuse(strconv.Quote(string(c.Verb)) + " is not a command")
	}
	return nil
}

// address carries out a command on one bump.
func (f *Fleet) address(c bump.Command, now time.Time) *bump.Refusal {
	named := func(s *bump.Summary) bool {
		return c.PR != 0 && s.PR == c.PR || c.PR == 0 && s.Change.Family == c.Family
	}
	if b := first(f.Live, func(b *live) bool { return named(&b.Summary) }); b != nil {
		if !b.Summary.Allows(c.Verb) {
			return misfit(c.Verb, b.Summary)
		}
		f.Outbox = append(f.Outbox, Signal{Family: b.name(), Command: &c})
		return nil
	}
	i := slices.IndexFunc(f.Ended, func(e ended) bool { return named(&e.Summary) })
	if q := f.queued(c.Family); q != nil && c.PR == 0 && (c.Verb != bump.Retry || i < 0) {
		return f.addressQueued(c, q, now)
	}
	switch {
	case i < 0 && c.PR != 0:
		return notFound("no bump is known with pull request " + strconv.Itoa(c.PR))
	case i < 0:
		return notFound("no bump is known by the name " + strconv.Quote(c.Family))
	case !f.Ended[i].Allows(c.Verb):
		return misfit(c.Verb, f.Ended[i].Summary)
	}
	e := f.Ended[i]
	// The rest of the proposal comes from resolving it, which precedes its start.
	q := &queued{Proposal: Proposal{Change: e.Change, Owners: e.Owners, Sweep: e.Estimate}, Ask: e.Ask, Since: now}
	for _, hardware := range e.Hardware {
		q.Subjects = append(q.Subjects, Subject{Hardware: hardware})
	}
	if q.Ask.By, q.Ask.At, q.Ask.Retry = c.By, now, true; q.Ask.Keys == nil {
		q.Ask.Keys = movedKeys(e.Change)
	}
	return f.queueFirst(q)
}

func (f *Fleet) addressQueued(c bump.Command, q *queued, now time.Time) *bump.Refusal {
	summary := bump.Summary{Change: q.Change, State: bump.Queued, Owners: q.Owners}
	switch {
	case !summary.Allows(c.Verb):
		return misfit(c.Verb, summary)
	case c.Verb == bump.Stop:
		summary.Outcome, summary.Reason, summary.Detail = bump.ClosedByMaintainer, bump.ReasonStopped, c.By
		f.dequeue(q.name(), nil)
		f.archive(ended{Summary: summary, facts: q.facts(), Ask: q.Ask}, now)
	case !q.asked() || c.Image != "" || c.Channel != "":
		keys := q.Ask.Keys
		if q.Ask, q.Setback = askOf(c, now), (bump.Wait{}); keys == nil {
			keys = movedKeys(q.Change)
		}
		if q.Ask.Keys = keys; c.Image != "" || c.Channel != "" || q.Problem != "" || f.doubts(q) {
			q.Resolved = time.Time{}
		}
		f.sortQueue()
	}
	return nil
}

// doubts reports whether anything bad is remembered of a queued bump's images.
func (f *Fleet) doubts(q *queued) bool {
	return slices.ContainsFunc(f.Memory, func(m bump.Memory) bool {
		for _, move := range q.Change.Moves {
			if m.Digest == move.Digest && condemns(&m.Lesson, q.subject(move.Key)) {
				return true
			}
		}
		return false
	})
}

func (f *Fleet) queueFirst(q *queued) *bump.Refusal {
	if b := cmp.Or(f.live(q.name()), f.holder(q.Change.Keys)); b != nil {
		where := ""
		if b.Summary.PR != 0 {
			where = " in pull request " + strconv.Itoa(b.Summary.PR)
		}
		return refuse(b.name() + " has a bump under way" + where + "; stop that first")
	}
	rival := first(f.Queue, func(other *queued) bool {
		return other.asked() && other.name() != q.name() && overlap(other.Change.Keys, q.Change.Keys)
	})
	if rival != nil {
		return refuse(rival.Ask.By + " has asked for " + rival.name() + ", which has some of these keys; stop that first")
	}
	f.enqueue(q)
	return nil
}

func misfit(verb bump.Verb, s bump.Summary) *bump.Refusal {
	state := "is " + string(s.State)
	switch s.State {
	case bump.Ended:
		state = "has ended"
	case bump.Awaiting:
		state = "awaits a person"
	}
	if s.Outcome != "" {
		state += " (" + string(s.Outcome) + ")"
	}
	return refuse(string(verb) + " does not apply to a bump that " + state)
}
