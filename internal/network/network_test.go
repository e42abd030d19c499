package network

import (
	"context"
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

// pausing is a server that is silent for each of its pauses: before its headers, and then before each byte.
type pausing struct {
	ctx    context.Context
	pauses []time.Duration
}

func (p *pausing) wait() error {
	pause := p.pauses[0]
	p.pauses = p.pauses[1:]
	select {
	case <-time.After(pause):
		return nil
	case <-p.ctx.Done():
		return p.ctx.Err()
	}
}

func (p *pausing) RoundTrip(request *http.Request) (*http.Response, error) {
	p.ctx = request.Context()
	if err := p.wait(); err != nil {
		return nil, err
	}
	return &http.Response{Body: io.NopCloser(p)}, nil
}

func (p *pausing) Read([]byte) (int, error) {
	if len(p.pauses) == 0 {
		return 0, io.EOF
	}
	return 1, p.wait()
}

func TestOnlyTheServersSilenceEndsARequest(t *testing.T) {
	const short, long = 59 * time.Second, 61 * time.Second
	for name, test := range map[string]struct {
		pauses []time.Duration
		ends   bool
	}{
		"slow and steady": {[]time.Duration{short, short, short, short}, false},
		"no headers":      {[]time.Duration{long}, true},
		"stalled body":    {[]time.Duration{0, 0, long}, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			response, err := IdleLimit{&pausing{pauses: test.pauses}, time.Minute}.RoundTrip(new(http.Request))
			if err == nil {
				time.Sleep(time.Hour) // a slow reader, in virtual time
				_, err = io.ReadAll(response.Body)
				_ = response.Body.Close()
			}
			if (err != nil) != test.ends || test.ends && err.Error() != "nothing came for 1m0s" {
				t.Errorf("%s: got %v", name, err)
			}
		})
	}
}
