package agent

import (
	"context"
	"errors"
	"io/fs"
	"testing"
)

type failingSources struct {
	err             error
	failures, calls int
}

func (f *failingSources) Source(context.Context, string, string) (fs.FS, error) {
	if f.calls++; f.calls <= f.failures {
		return nil, f.err
	}
	return nil, nil
}

func TestSourceOutlastsAFailedRequest(t *testing.T) {
	down := errors.New("502")
	for _, test := range []struct {
		sources failingSources
		calls   int
		want    error
	}{
		{failingSources{err: down, failures: 2}, 3, nil},
		{failingSources{err: down, failures: 100}, sourceTries, down},
		{failingSources{err: fs.ErrNotExist, failures: 100}, 1, fs.ErrNotExist},
	} {
		_, err := retryingSources{sources: &test.sources}.Source(t.Context(), "", "")
		if !errors.Is(err, test.want) || test.sources.calls != test.calls {
			t.Errorf("got %v after %d calls, want %v after %d", err, test.sources.calls, test.want, test.calls)
		}
	}
}
