package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/nightbump/nightbump/internal/bump"
	"github.com/nightbump/nightbump/internal/web/api/apitest"
)

// press sends a page's form as the button of this ID does.
func (v visitor) press(p page, id string, fields ...string) page {
	v.t.Helper()
	if len(p.all(`<button [^>]*id="(`+id+`)"`)) != 1 {
		v.t.Fatalf("%s has no button %s", p.at, id)
	}
	names, values := p.all(`type="hidden" name="(\w+)"`), p.all(`type="hidden" name="\w+" value="([^"]*)"`)
	for i, name := range names {
		fields = append(fields, name, values[i])
	}
	for _, value := range p.all(`id="` + id + `"[^>]* value="([^"]*)"`) {
		fields = append(fields, "do", value)
	}
	return v.post("/act", fields...)
}

func (v visitor) gave(want ...bump.Command) {
	v.t.Helper()
	for i := range want {
		want[i].By, want[i].Via = "值班 on-call", "web"
	}
	if diff := cmp.Diff(want, v.Taken(), cmpopts.IgnoreFields(bump.Command{}, "ID", "At"), cmpopts.EquateEmpty()); diff != "" {
		v.t.Error(diff)
	}
	v.Edit(func(s *apitest.State) { s.Taken = nil })
}

func namedVisitor(t *testing.T) visitor {
	v := newVisitor(t, "")
	v.press(v.get("/name"), "confirm", "name", " 值班 on-call ").shows(http.StatusOK, "Acting as 值班 on-call")
	return v
}

func TestEachButtonGivesItsCommand(t *testing.T) {
	v := namedVisitor(t)
	for _, c := range []struct {
		path, button string
		want         bump.Command
	}{
		{"/", "pause", bump.Command{Verb: bump.Pause}},
		{"/?hardware=mi355x", "sync-101", bump.Command{Verb: bump.Sync, PR: 101}},
		{"/bumps/103", "accept-103", bump.Command{Verb: bump.Accept, PR: 103}},
		{"/", "adopt-104", bump.Command{Verb: bump.Adopt, PR: 104}},
		{"/", "retry-108", bump.Command{Verb: bump.Retry, PR: 108}},
		{"/", "bump-" + apitest.Queued, bump.Command{Verb: bump.BumpNow, Family: apitest.Queued}},
		{"/fleet", "bump-" + apitest.Queued, bump.Command{Verb: bump.BumpNow, Family: apitest.Queued}},
		{"/fleet", "bump-dsr1-fp4-gb300-sglang", bump.Command{Verb: bump.BumpNow, Keys: []string{"dsr1-fp4-gb300-sglang"}}},
		{"/memory", "forget-b4d1", bump.Command{Verb: bump.Forget, Memory: "b4d1"}},
	} {
		if p := v.press(v.get(c.path), c.button); p.at != c.path || len(p.all(`id="notice">([^<]+)<`)) != 1 {
			t.Errorf("%s led to %s: %s", c.button, p.at, p.text())
		}
		v.gave(c.want)
	}
	v.press(v.get("/fleet"), "bump-keys", "keys", " a*, b c", "image", "", "channel", "release")
	v.gave(bump.Command{Verb: bump.BumpNow, Keys: []string{"a*", "b", "c"}, Channel: "release"})
	if notices := v.get("/").all(`id="notice">([^<]+)<`); len(notices) > 0 {
		t.Errorf("%q is shown twice", notices)
	}
}

func TestWhatCannotBeUndoneAsksFirst(t *testing.T) {
	v := namedVisitor(t)
	stop := v.press(v.get("/bumps/105"), "stop-105").shows(http.StatusOK, "Stop #105?")
	forget := v.press(v.get("/memory"), "forget-all").shows(http.StatusOK, "Forget all lessons?")
	v.gave()
	v.press(stop, "confirm").shows(http.StatusOK, "Asked to stop #105.", "gptoss-fp4-h200-vllm")
	v.press(forget, "confirm")
	v.gave(bump.Command{Verb: bump.Stop, PR: 105}, bump.Command{Verb: bump.Forget, Memory: "all"})
}

func TestTheFirstActionAsksWhoItIs(t *testing.T) {
	v := newVisitor(t, "")
	question := v.press(v.get("/fleet"), "bump-keys", "keys", "a", "image", "a/b:c").shows(http.StatusOK, "Who is asking?")
	question = v.press(question, "confirm", "name", " ").shows(http.StatusOK, "Give a name")
	v.gave()
	v.press(question, "confirm", "name", "值班 on-call")
	v.gave(bump.Command{Verb: bump.BumpNow, Keys: []string{"a"}, Image: "a/b:c"})
}

func TestADoubleClickIsOneCommand(t *testing.T) {
	v := namedVisitor(t)
	p := v.get("/")
	v.press(p, "retry-108")
	v.press(p, "retry-108")
	v.press(p, "retry-103")
	v.press(v.get("/"), "retry-108")
	if c := v.Taken(); c[0].ID != c[1].ID || c[0].ID == c[2].ID || c[0].ID == c[3].ID {
		t.Errorf("%+v", c)
	}
}

func TestARefusalIsShown(t *testing.T) {
	v := namedVisitor(t)
	v.press(v.get("/fleet"), "bump-keys", "keys", "a", "image", "a/b:c", "channel", "same").shows(http.StatusOK, "Not done:", "at most one of image and channel")
	v.Edit(func(s *apitest.State) {
		s.Refusal = &bump.Refusal{Message: "it has ended " + strings.Repeat("𝔵", 5000)}
	})
	if p := v.press(v.get("/"), "sync-101").shows(http.StatusOK, "Not done: it has ended"); len(p.all(`id="notice" class="(refused)"`)) != 1 {
		t.Error("it does not look like a refusal")
	}
	v.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	for _, cookie := range v.press(v.get("/"), "sync-101").header.Values("Set-Cookie") {
		if len(cookie) > 4096 {
			t.Errorf("a browser would drop a cookie of %d bytes", len(cookie))
		}
	}
}
