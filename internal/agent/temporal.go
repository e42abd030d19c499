package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/nightbump/nightbump/internal/agent/payload"
	"github.com/nightbump/nightbump/internal/agent/state"
	"github.com/nightbump/nightbump/internal/config"
	"github.com/nightbump/nightbump/internal/files/input"
)

// EmbeddedServer is the Temporal server inside the process, and its UI. It is
// passed in because it is slow to link, and no test of this code should have to.
type EmbeddedServer interface {
	Schema() string
	Create(database, namespace string) error
	Check(database string) error
	Start(database string, log *slog.Logger) (address string, stop func() error, err error)
	UI(address, namespace string) (http.Handler, error)
}

// connector creates or dials a Temporal that has been checked and locked.
type connector func(context.Context) (address string, err error)

func (a *Agent) reserveTemporal() (connector, error) {
	if a.options.DryRun {
		return a.startTemporary, nil
	}
	if a.options.Config.Temporal.Address != "" {
		return func(ctx context.Context) (string, error) { return a.connect(ctx, a.secrets.cluster) }, nil
	}
	path, err := statePath(a.options)
	if err != nil {
		return nil, err
	}
	a.state, err = a.openState(path)
	return func(ctx context.Context) (string, error) { return a.startEmbedded(ctx, a.state) }, err
}

func statePath(options Options) (string, error) {
	if options.Config.State != "" {
		return string(options.Config.State), nil
	}
	return state.Default(options.Config.Repo, options.Getenv)
}

func (a *Agent) openState(path string) (*state.Dir, error) {
	dir, err := state.Open(path, a.options.Config.Repo, a.options.Embedded.Schema())
	if err != nil {
		return nil, err
	}
	a.cleanups = append(a.cleanups, dir.Close)
	if dir.Fresh() {
		return dir, nil
	}
	if err := a.options.Embedded.Check(dir.Database()); err != nil {
		return nil, fmt.Errorf("%w (%.200s)", dir.Damaged(), input.OneLine(err.Error()))
	}
	return dir, nil
}

func (a *Agent) startTemporary(ctx context.Context) (address string, err error) {
	path, err := os.MkdirTemp("", "nightbump-dry-run-")
	if err != nil {
		return "", err
	}
	a.cleanups = append(a.cleanups, func() error { return os.RemoveAll(path) })
	dir, err := a.openState(path)
	if err != nil {
		return "", err
	}
	return a.startEmbedded(ctx, dir)
}

func (a *Agent) startEmbedded(ctx context.Context, dir *state.Dir) (address string, err error) {
	server := a.options.Embedded
	if err := dir.Initialize(func(database string) error { return server.Create(database, client.DefaultNamespace) }); err != nil {
		return "", err
	}
	address, stop, err := server.Start(dir.Database(), a.options.Log)
	if err != nil {
		return "", err
	}
	a.cleanups = append(a.cleanups, stop)
	a.options.Log.Info("started the embedded Temporal server", "address", address, "state", filepath.Dir(dir.Database()))
	return a.connect(ctx, envconfig.ClientConfigProfile{Address: address, Namespace: client.DefaultNamespace})
}

func (a *Agent) connect(ctx context.Context, profile envconfig.ClientConfigProfile) (address string, err error) {
	if a.effects.Temporal, err = dial(ctx, profile, a.options.Log); err != nil {
		return "", err
	}
	a.onStop(a.effects.Temporal.Close)
	a.namespace = profile.Namespace
	return profile.Address, nil
}

// DialCluster connects to the cluster at temporal.address as serve does, and proves its namespace.
func DialCluster(ctx context.Context, settings config.Temporal) (client.Client, error) {
	profile, err := clusterProfile(settings)
	if err != nil {
		return nil, err
	}
	return dial(ctx, profile, slog.New(slog.DiscardHandler))
}

// clusterProfile takes TLS and API keys from Temporal's own variables and profiles.
func clusterProfile(settings config.Temporal) (envconfig.ClientConfigProfile, error) {
	profile, err := envconfig.LoadClientConfigProfile(envconfig.LoadClientConfigProfileOptions{})
	if err != nil {
		return profile, input.Errorf("Temporal's client settings: %v", err)
	}
	profile.Address = settings.Address
	profile.Namespace = cmp.Or(settings.Namespace, profile.Namespace, client.DefaultNamespace)
	return profile, nil
}

func dial(ctx context.Context, profile envconfig.ClientConfigProfile, log *slog.Logger) (client.Client, error) {
	options, err := profile.ToClientOptions(envconfig.ToClientOptionsRequest{})
	if err != nil {
		return nil, input.Errorf("Temporal's client settings: %v", err)
	}
	options.Logger = sdkLog{log: log, running: ctx}
	options.DataConverter = payload.Converter()
	temporal, err := client.DialContext(ctx, options)
	if err != nil {
		hint := ""
		if profile.APIKey != "" && profile.TLS == nil {
			hint = "; an API key turns TLS on, unless TEMPORAL_TLS is false"
		}
		return nil, fmt.Errorf("cannot reach Temporal at %s: %w%s", profile.Address, err, hint)
	}
	_, err = temporal.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: profile.Namespace})
	if err == nil {
		return temporal, nil
	}
	temporal.Close()
	if _, missing := errors.AsType[*serviceerror.NamespaceNotFound](err); missing {
		return nil, input.Errorf("Temporal at %s has no namespace %q; create it, or correct temporal.namespace", profile.Address, profile.Namespace)
	}
	return nil, fmt.Errorf("cannot use namespace %q of Temporal at %s: %w", profile.Namespace, profile.Address, err)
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
		// The SDK also complains of a heartbeat that arrives after its activity or its workflow has ended.
		if err, ok := pairs[i+1].(error); ok {
			if _, gone := errors.AsType[*serviceerror.NotFound](err); gone || err.Error() == context.Canceled.Error() {
				return
			}
		}
		switch pairs[i] {
		case "Namespace", "TaskQueue", "WorkerID", "RunID", "WorkflowType": // the same on every line, or in the workflow's ID
		default:
			kept = append(kept, pairs[i], pairs[i+1])
		}
	}
	l.log.Log(l.running, level, message, kept...)
}
