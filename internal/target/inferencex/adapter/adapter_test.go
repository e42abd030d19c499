package adapter

import "testing"

func TestCarryEntry(t *testing.T) {
	for _, test := range []struct{ branch, main, want string }{
		{"a\n\nours\n", "a\n\nb\n", "a\n\nb\n\nours\n"},
		{"a\n\nours\n", "a\n\nb\n\n", "a\n\nb\n\nours\n"},
		{"a\n\nours\n", "a\n\nb", "a\n\nb\n\nours\n"},
		{"A\n\nours\n", "a\n\nb\n", ""},
	} {
		if got, ok := (repo{}).CarryEntry([]byte("a\n"), []byte(test.branch), []byte(test.main)); string(got) != test.want || ok != (test.want != "") {
			t.Errorf("%q over %q gave %q, %t", test.branch, test.main, got, ok)
		}
	}
}

func TestSignOff(t *testing.T) {
	for comment, want := range map[string]struct{ signOff, reuse bool }{
		"Good.\r\n/reuse-sweep-run\r\n":                   {signOff: true},
		"As a PR reviewer and CODEOWNER, I have checked:": {signOff: true},
		"Should I `/use 12`?":                             {},
		"/use 12\n":                                       {signOff: true, reuse: true},
	} {
		if signOff, reuse := (Target{}).IsSignOff(comment), (Target{}).IsReuse(comment); signOff != want.signOff || reuse != want.reuse {
			t.Errorf("%q: a sign-off: %t, a bare reuse command: %t", comment, signOff, reuse)
		}
	}
}

func TestLowPriorityNeedsTheIncumbentsNames(t *testing.T) {
	has := Target{}.HasLowPriority
	if !has("Klaud-Cold", "klaud/auto-nb-") || has("Klaud-Cold", "klaud/") || has("bot", "klaud/auto-") {
		t.Error("low priority must need both the login and the branch prefix")
	}
}
