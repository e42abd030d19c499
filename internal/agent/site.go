package agent

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/nightbump/nightbump/internal/files/input"
	"github.com/nightbump/nightbump/internal/web"
)

const (
	headerTimeout = 10 * time.Second
	readTimeout   = 30 * time.Second
	// writeTimeout outlasts the long polls of Temporal's UI.
	writeTimeout   = 2 * time.Minute
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
	shutDownGrace  = time.Second
)

// site is the addresses that the agent answers on.
type site struct {
	queue      net.Listener
	temporalUI net.Listener // nil when it is off
	servers    []*http.Server
}

func (a *Agent) reserveSite() (_ *site, err error) {
	s, settings := &site{}, a.options.Config
	a.onStop(s.shutDown)
	if s.queue, err = listen(settings.Listen, "--listen"); err != nil {
		return nil, err
	}
	a.url = urlOf(s.queue)
	if settings.Temporal.UI != "" {
		s.temporalUI, err = listen(settings.Temporal.UI, "--temporal-ui")
	}
	return s, err
}

func listen(address, flag string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, input.Errorf("cannot listen on %s: %v; choose another address with %s", address, errors.Unwrap(err), flag)
	}
	return listener, nil
}

// urlOf returns where a browser on this machine finds a listener, or "" for none.
func urlOf(listener net.Listener) string {
	if listener == nil {
		return ""
	}
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}

func (a *Agent) serve(s *site, temporalAddress string) error {
	routes, err := a.routes(urlOf(s.temporalUI))
	if err != nil {
		return err
	}
	s.serve(s.queue, routes, a.options.Log)
	if s.temporalUI == nil {
		return nil
	}
	ui, err := a.options.Embedded.UI(temporalAddress, client.DefaultNamespace)
	if err != nil {
		return err
	}
	// The UI has no login, but the guard still keeps other sites out of it.
	s.serve(s.temporalUI, web.Guard(web.Options{}, ui), a.options.Log)
	a.options.Log.Info("serving Temporal's UI, read-only", "url", urlOf(s.temporalUI))
	return nil
}

func (s *site) serve(listener net.Listener, handler http.Handler, log *slog.Logger) {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       readTimeout,
		WriteTimeout:      writeTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	s.servers = append(s.servers, server)
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("stopped answering HTTP", "listen", listener.Addr().String(), "error", err)
		}
	}()
}

// shutDown gives the requests under way a moment to finish. It may be called twice.
func (s *site) shutDown() {
	ctx, cancel := context.WithTimeout(context.Background(), shutDownGrace)
	defer cancel()
	for _, server := range s.servers {
		if server.Shutdown(ctx) != nil {
			_ = server.Close()
		}
	}
	for _, listener := range []net.Listener{s.queue, s.temporalUI} {
		if listener != nil {
			_ = listener.Close() // a server may have closed it already
		}
	}
}
