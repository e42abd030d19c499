package hub

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/lists"
	"github.com/nightbump/nightbump/internal/sandbox/gitstore"
)

type user struct {
	Account
	id           int64
	quota        quota
	installation bool // of an App
}

func (u *user) email() string { return strings.ToLower(u.Login) + "@users.noreply.github.com" }

func (u *user) signature() gitstore.Signature {
	return gitstore.Signature{Name: u.Login, Email: u.email(), Date: time.Now().UTC()}
}

// wrote reports whether GitHub would credit a commit's address to the user.
func (u *user) wrote(email string) bool {
	email = strings.ToLower(email)
	return email == u.email() || email == u.numberedEmail()
}

func (u *user) numberedEmail() string { return strconv.FormatInt(u.id, 10) + "+" + u.email() }

func (v view) association(u *user) string {
	switch {
	case u.Admin && v.hub.traps.PrivateMembers:
		return "CONTRIBUTOR"
	case u.Admin:
		return "MEMBER"
	case u.ReadOnly, u.installation:
		return "NONE"
	default:
		return "COLLABORATOR"
	}
}

func (u *user) role() string {
	switch {
	case u.Admin:
		return "admin"
	case u.ReadOnly:
		return "read"
	case u.installation: // its access comes from its permissions, not from a role
		return "none"
	default:
		return "write"
	}
}

func (h *Hub) authenticate(token string) *user {
	if time.Now().Before(h.tokens[token]) {
		return h.bot
	}
	holder, _ := lists.Find(h.users, func(u *user) bool { return token != "" && u.Token == token })
	return holder
}

func (h *Hub) getUser(c *call) (any, error) {
	if c.user.installation {
		return nil, refuse(http.StatusForbidden, "Resource not accessible by integration")
	}
	return c.profile(c.user), nil
}

func (h *Hub) getNamedUser(c *call, u *user) (any, error) { return c.profile(u), nil }

func (v view) profile(u *user) object {
	return with(v.accountFields(u), object{
		"user_view_type": "public", "name": nil, "email": nil, "bio": nil, "blog": "", "company": nil, "location": nil, "hireable": nil,
		"followers": 0, "following": 0, "public_gists": 0, "public_repos": 0,
		"created_at": v.stamp(v.hub.created), "updated_at": v.stamp(v.hub.created),
	})
}

func (h *Hub) getPermission(c *call, u *user) (any, error) {
	return object{"permission": u.role(), "role_name": u.role(), "user": with(c.accountFields(u), object{"role_name": u.role()})}, nil
}

func (h *Hub) getRepo(c *call) (any, error) {
	writes := !c.user.ReadOnly && !c.user.installation
	return with(c.repository(), object{
		"network_count": 0, "subscribers_count": 0,
		"permissions": object{"admin": c.user.Admin, "maintain": c.user.Admin, "push": writes, "triage": writes, "pull": true},
	}), nil
}
