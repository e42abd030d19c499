package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/nightbump/nightbump/internal/input"
	"github.com/nightbump/nightbump/internal/state"
)

// EmbeddedServer is the Temporal server inside the process. It is passed in
// because it is slow to link, and no test of this code should have to.
type EmbeddedServer interface {
	Schema() string
	Create(database, namespace string) error
	Start(database string, log *slog.Logger) (address string, stop func() error, err error)
}

// reserveTemporal checks and locks what Temporal will need, and returns the
// function that goes on to create and connect.
func (a *Agent) reserveTemporal(options Options) (connect func(context.Context) (client.Client, error), err error) {
	settings := options.Config
	if settings.Temporal.Address != "" {
		// TLS and API keys come from Temporal's own variables and profiles.
		cluster, err := envconfig.LoadDefaultClientOptions()
		if err != nil {
			return nil, input.Errorf("Temporal's client settings: %v", err)
		}
		cluster.HostPort = settings.Temporal.Address
		cluster.Namespace = cmp.Or(settings.Temporal.Namespace, cluster.Namespace, client.DefaultNamespace)
		return func(ctx context.Context) (client.Client, error) { return a.dial(ctx, cluster, options.Log) }, nil
	}

	path := string(settings.State)
	if path == "" {
		if path, err = state.Default(settings.Repo, options.Getenv); err != nil {
			return nil, err
		}
	}
	dir, err := state.Open(path, settings.Repo, options.Embedded.Schema())
	if err != nil {
		return nil, err
	}
	a.cleanups = append(a.cleanups, dir.Close)
	return func(ctx context.Context) (client.Client, error) {
		err := dir.Initialize(func(database string) error { return options.Embedded.Create(database, client.DefaultNamespace) })
		if err != nil {
			return nil, err
		}
		address, stop, err := options.Embedded.Start(dir.Database(), options.Log)
		if err != nil {
			return nil, err
		}
		a.cleanups = append(a.cleanups, stop)
		options.Log.Info("started the embedded Temporal server", "address", address, "state", path)
		return a.dial(ctx, client.Options{HostPort: address, Namespace: client.DefaultNamespace}, options.Log)
	}, nil
}

func (a *Agent) dial(ctx context.Context, options client.Options, log *slog.Logger) (client.Client, error) {
	options.Logger = sdkLog{log: log, running: ctx}
	temporal, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("cannot reach Temporal at %s: %w", options.HostPort, err)
	}
	a.onStop(temporal.Close)
	_, err = temporal.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: options.Namespace})
	if _, missing := errors.AsType[*serviceerror.NamespaceNotFound](err); missing {
		return nil, input.Errorf("Temporal at %s has no namespace %q; create it, or correct temporal.namespace", options.HostPort, options.Namespace)
	}
	return temporal, err
}

// sdkLog passes on the SDK's warnings and errors, but not the complaints that
// stopping the agent causes.
type sdkLog struct {
	log     *slog.Logger
	running context.Context
}

func (sdkLog) Debug(string, ...any) {}
func (sdkLog) Info(string, ...any)  {}

func (l sdkLog) Warn(message string, pairs ...any)  { l.write(slog.LevelWarn, message, pairs) }
func (l sdkLog) Error(message string, pairs ...any) { l.write(slog.LevelError, message, pairs) }

func (l sdkLog) write(level slog.Level, message string, pairs []any) {
	if l.running.Err() != nil {
		return
	}
	var kept []any
	for i := 0; i+1 < len(pairs); i += 2 {
		// The SDK also complains of a heartbeat that its activity has outrun.
		if err, ok := pairs[i+1].(error); ok && err.Error() == context.Canceled.Error() {
			return
		}
		switch pairs[i] {
		case "Namespace", "TaskQueue", "WorkerID", "RunID", "WorkflowType": // the same on every line, or in the workflow's ID
		default:
			kept = append(kept, pairs[i], pairs[i+1])
		}
	}
	l.log.Log(l.running, level, message, kept...)
}
