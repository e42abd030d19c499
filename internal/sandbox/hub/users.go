package hub

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/sandbox/gitstore"
)

// GitHub's quota, with its hour cut down as the runs' hours are.
const (
	requestLimit = 5000
	quotaWindow  = time.Minute
)

type user struct {
	Account
	id    int64
	quota quota
}

func (u *user) email() string { return strings.ToLower(u.Login) + "@users.noreply.github.com" }

func (u *user) signature() gitstore.Signature {
	return gitstore.Signature{Name: u.Login, Email: u.email(), Date: time.Now().UTC()}
}

// wrote reports whether GitHub would credit a commit's address to the user.
func (u *user) wrote(email string) bool {
	email = strings.ToLower(email)
	return email == u.email() || email == strconv.FormatInt(u.id, 10)+"+"+u.email()
}

func (u *user) association() string {
	if u.Admin {
		return "MEMBER"
	}
	return "COLLABORATOR"
}

func (h *Hub) authenticate(r *http.Request) *user {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "bearer") && !strings.EqualFold(scheme, "token") {
		return nil
	}
	for _, u := range h.users() {
		if u.Token == token {
			return u
		}
	}
	return nil
}

// quota is a user's primary rate limit.
type quota struct {
	limit, used int
	reset       time.Time
}

func (q *quota) remaining() int { return max(q.limit-q.used, 0) }

func (q *quota) renew(now time.Time) {
	if !now.Before(q.reset) {
		q.used, q.reset = 0, now.Add(quotaWindow).Truncate(time.Second)
	}
}

func (q *quota) report(header http.Header) {
	header.Set("X-RateLimit-Limit", strconv.Itoa(q.limit))
	header.Set("X-RateLimit-Remaining", strconv.Itoa(q.remaining()))
	header.Set("X-RateLimit-Used", strconv.Itoa(q.used))
	header.Set("X-RateLimit-Reset", strconv.FormatInt(q.reset.Unix(), 10))
	header.Set("X-RateLimit-Resource", "core")
}

// LimitBot leaves the bot only so many requests until reset.
func (h *Hub) LimitBot(remaining int, reset time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.bot.quota.used, h.bot.quota.reset = requestLimit-remaining, reset.Truncate(time.Second)
}

func (h *Hub) getRateLimit(c *call) (any, error) {
	q := c.user.quota
	core := object{"limit": q.limit, "remaining": q.remaining(), "used": q.used, "reset": q.reset.Unix()}
	search := object{"limit": 30, "remaining": 30, "used": 0, "reset": q.reset.Unix()}
	return object{"rate": core, "resources": object{"core": core, "search": search}}, nil
}

func (h *Hub) getUser(c *call) (any, error) {
	return with(c.account(c.user), object{
		"user_view_type": "public", "name": nil, "email": nil, "bio": nil, "blog": "", "company": nil, "location": nil, "hireable": nil,
		"followers": 0, "following": 0, "public_gists": 0, "public_repos": 0,
		"created_at": stamp(h.created), "updated_at": stamp(h.created),
	}), nil
}

func (h *Hub) getPermission(c *call) (any, error) {
	for _, u := range h.users() {
		if strings.EqualFold(u.Login, c.PathValue("login")) {
			role := "write"
			if u.Admin {
				role = "admin"
			}
			return object{"permission": role, "role_name": role, "user": with(c.account(u), object{"role_name": role})}, nil
		}
	}
	return nil, refuse(http.StatusNotFound, "%s is not a user", c.PathValue("login"))
}

func (h *Hub) getRepo(c *call) (any, error) {
	return with(c.repository(), object{
		"network_count": 0, "subscribers_count": 0,
		"permissions": object{"admin": c.user.Admin, "maintain": c.user.Admin, "push": true, "triage": true, "pull": true},
	}), nil
}
