// Package web serves the review queue: pages rendered from embedded files, and
// the JSON API, behind one guard.
package web

import (
	"cmp"
	"log/slog"
	"net/http"

	"github.com/nightbump/nightbump/internal/api"
	"github.com/nightbump/nightbump/internal/input"
)

// Options are what the review queue is made from.
type Options struct {
	Backend    api.Backend
	Token      string // may be empty where Listen is a loopback address
	Listen     string // HOST:PORT
	TemporalUI string // the URL of Temporal's own pages, if they are served
	Log        *slog.Logger
}

// New returns the handler of every page and of the API. It does not use the
// backend until a request comes.
func New(options Options) (http.Handler, error) {
	if options.Token == "" && !isLoopback(hostOf(options.Listen)) {
		return nil, input.Errorf("listen: %s can be reached from other machines, so it needs a token; set web.token-file, or listen on 127.0.0.1", options.Listen)
	}
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	g := newGuard(options.Token)
	mux := http.NewServeMux()
	mux.Handle("/", g.require(api.Handler(options.Backend, options.Log), refuse))
	return g.screen(mux), nil
}
