package control

import (
	"context"
	"log/slog"
	"reflect"
	"testing"

	"github.com/nightbump/nightbump/activities"
)

func TestBurstBecomesOneRead(t *testing.T) {
	l, looks := newBatcher(0), make(chan activities.Hints)
	reading := make(chan struct{})
	go l.run(t.Context(), func(_ context.Context, hints activities.Hints) error {
		looks <- hints
		<-reading
		return nil
	}, slog.New(slog.DiscardHandler))
	expect := func(want activities.Hints) {
		t.Helper()
		if got := <-looks; !reflect.DeepEqual(got, want) {
			t.Errorf("looked at %+v, want %+v", got, want)
		}
	}
	l.add(activities.Hints{Main: true})
	expect(activities.Hints{Main: true})
	for i := range 1000 {
		l.add(activities.Hints{Pulls: []int{i % 2}, Comments: i == 5})
	}
	reading <- struct{}{}
	expect(activities.Hints{Pulls: []int{0, 1}, Comments: true})
	for i := range 1000 {
		l.add(activities.Hints{Runs: []int64{int64(i)}})
	}
	close(reading)
	expect(activities.Hints{All: true})
}
