package workflows

import (
	"testing"
	"time"
)

func TestAnOldCommentKeepsItsPlaceUntilItHasOftenFailed(t *testing.T) {
	const doubt = 30 * time.Minute
	for _, test := range []struct {
		age, pause time.Duration
		failures   int
		hopeless   bool
	}{
		{age: 0, failures: 1, pause: time.Second},
		{age: 2 * time.Hour, failures: 2, pause: 4 * time.Second},
		{age: time.Minute, failures: 10, pause: 30 * time.Second},
		{age: doubt, failures: 100, pause: doubt / 2, hopeless: true},
	} {
		p := post{Since: time.Unix(0, 0), Failures: test.failures}
		now := p.Since.Add(test.age)
		if p.isHopeless(now, doubt) != test.hopeless || p.pause(now) != test.pause {
			t.Errorf("%+v: hopeless is %t, and the pause %s", test, p.isHopeless(now, doubt), p.pause(now))
		}
	}
}
