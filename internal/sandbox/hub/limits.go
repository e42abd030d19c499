package hub

import (
	"math"
	"net/http"
	"strconv"
	"time"
)

// GitHub's quota, with its hour cut down as the runs' hours are.
const (
	requestLimit = 5000
	quotaWindow  = time.Minute
)

// Usage counts a user's requests since the start.
type Usage struct {
	Counted     int // against the primary limit
	NotModified int
	Limited     int // refused by either limit
}

// quota is a user's rate limits.
type quota struct {
	limit, used int
	reset       time.Time
	writes      writeLimit
	usage       Usage
}

// writeLimit is a secondary limit. Once it is broken, reads are refused too.
type writeLimit struct {
	most, made int
	window     time.Duration // zero for no limit
	ends       time.Time
}

func (q *quota) remaining() int { return max(q.limit-q.used, 0) }

func (q *quota) renew(now time.Time) {
	if !now.Before(q.reset) {
		q.used, q.reset = 0, now.Add(quotaWindow).Truncate(time.Second)
	}
	if w := &q.writes; !now.Before(w.ends) {
		w.made, w.ends = 0, now.Add(w.window)
	}
}

func (q *quota) report(header http.Header, skew time.Duration) {
	header.Set("X-RateLimit-Limit", strconv.Itoa(q.limit))
	header.Set("X-RateLimit-Remaining", strconv.Itoa(q.remaining()))
	header.Set("X-RateLimit-Used", strconv.Itoa(q.used))
	header.Set("X-RateLimit-Reset", strconv.FormatInt(q.reset.Add(skew).Unix(), 10))
	header.Set("X-RateLimit-Resource", "core")
}

// limited returns the refusal of a request that breaks a limit.
func (c *call) limited(now time.Time) error {
	if c.user.quota.remaining() == 0 {
		return refuse(http.StatusForbidden, "API rate limit exceeded for user ID %d.", c.user.id)
	}
	w := &c.user.quota.writes
	if c.Method != http.MethodGet {
		w.made++
	}
	if w.window == 0 || w.made <= w.most {
		return nil
	}
	c.reply.Set("Retry-After", strconv.Itoa(int(math.Ceil(w.ends.Sub(now).Seconds()))))
	return refuse(http.StatusForbidden, "You have exceeded a secondary rate limit. Please wait a few minutes before you try again.")
}

// LimitBot leaves the bot only so many requests until reset.
func (h *Hub) LimitBot(remaining int, reset time.Time) {
	h.locked(func() { h.bot.quota.used, h.bot.quota.reset = requestLimit-remaining, reset.Truncate(time.Second) })
}

// LimitBotWrites sets a secondary limit: after more than most writes in one
// window, every request is refused until the window ends. A zero window lifts it.
func (h *Hub) LimitBotWrites(most int, window time.Duration) {
	h.locked(func() { h.bot.quota.writes = writeLimit{most: most, window: window} })
}

// BotUsage returns how many requests the bot has made.
func (h *Hub) BotUsage() (usage Usage) {
	h.locked(func() { usage = h.bot.quota.usage })
	return usage
}

func (h *Hub) getRateLimit(c *call) (any, error) {
	q := c.user.quota
	core := object{"limit": q.limit, "remaining": q.remaining(), "used": q.used, "reset": q.reset.Unix()}
	search := object{"limit": 30, "remaining": 30, "used": 0, "reset": q.reset.Unix()}
	return object{"rate": core, "resources": object{"core": core, "search": search}}, nil
}
