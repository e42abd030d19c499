// Package embedded runs a Temporal server inside the process, on SQLite and
// loopback. Linking it is slow, so only the main package imports it.
package embedded

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"strconv"
	"time"

	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	sqliteplugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/telemetry"
	"go.temporal.io/server/schema/sqlite"
	"go.temporal.io/server/temporal"
	"google.golang.org/protobuf/types/known/durationpb"
)

const (
	loopback    = "127.0.0.1"
	clusterName = "nightbump"
	retention   = 90 * 24 * time.Hour
	// The server gives its services twice longestJoin to start. Its own 15 s are too few on a busy machine.
	longestJoin = time.Minute
)

// Schedules fire only when the worker service runs too.
var services = []primitives.ServiceName{
	primitives.FrontendService, primitives.HistoryService, primitives.MatchingService, primitives.WorkerService,
}

// Server is the embedded Temporal server.
type Server struct{}

// Schema returns the version of the database schema that Create writes.
func (Server) Schema() string { return sqlite.Version + "/" + sqlite.VisibilityVersion }

// Create sets up an empty database with one namespace.
func (Server) Create(database, namespace string) error {
	if err := sqlite.SetupSchema(store(database)); err != nil {
		return err
	}
	settings, err := sqlite.NewNamespaceConfig(clusterName, namespace, false, nil)
	if err != nil {
		return err
	}
	settings.Detail.Config.Retention = durationpb.New(retention)
	return sqlite.CreateNamespaces(store(database), settings)
}

// Start serves the database on free loopback ports and returns the frontend's address.
func (Server) Start(database string, log *slog.Logger) (address string, stop func() error, err error) {
	// The server would export traces to wherever this variable says.
	if err := os.Unsetenv(telemetry.OtelTracesExporterTypesEnvKey); err != nil {
		return "", nil, err
	}
	ports, err := freePorts(len(services))
	if err != nil {
		return "", nil, fmt.Errorf("finding ports for Temporal: %w", err)
	}
	address = hostPort(ports[0])
	settings := serverConfig(database, address)
	// Without static hosts, stale membership rows stall a restart for a minute.
	hosts := map[primitives.ServiceName]static.Hosts{}
	for i, service := range services {
		settings.Services[string(service)] = config.Service{RPC: config.RPC{GRPCPort: ports[i], BindOnIP: loopback}}
		hosts[service] = static.SingleLocalHost(hostPort(ports[i]))
	}
	logger := &serverLog{log: log}
	server, err := temporal.NewServer(
		temporal.WithConfig(settings),
		temporal.ForServices(temporal.DefaultServices),
		temporal.WithStaticHosts(hosts),
		temporal.WithLogger(logger),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithDynamicConfigClient(tuning()),
	)
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		return "", nil, fmt.Errorf("starting the embedded Temporal server: %w", err)
	}
	return address, func() error {
		logger.stopping.Store(true)
		return server.Stop()
	}, nil
}

func serverConfig(database, frontend string) *config.Config {
	return &config.Config{
		Global: config.Global{Membership: config.Membership{BroadcastAddress: loopback, MaxJoinDuration: longestJoin}},
		Persistence: config.Persistence{
			DefaultStore:     sqliteplugin.PluginName,
			VisibilityStore:  sqliteplugin.PluginName,
			NumHistoryShards: 1,
			DataStores:       map[string]config.DataStore{sqliteplugin.PluginName: {SQL: store(database)}},
		},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: 10,
			MasterClusterName:        clusterName,
			CurrentClusterName:       clusterName,
			ClusterInformation: map[string]cluster.ClusterInformation{
				clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: frontend},
			},
		},
		DCRedirectionPolicy: config.DCRedirectionPolicy{Policy: "noop"},
		Services:            map[string]config.Service{},
		PublicClient:        config.PublicClient{HostPort: frontend},
	}
}

func store(database string) *config.SQL {
	return &config.SQL{
		PluginName: sqliteplugin.PluginName,
		// The plugin pastes this into a file: URI, where #, ? and % would name another file.
		DatabaseName:      (&url.URL{Path: database}).EscapedPath(),
		ConnectAttributes: map[string]string{"mode": "rwc", "journal_mode": "wal", "synchronous": "full"},
	}
}

// freePorts holds each port until all are found, so that none comes twice.
func freePorts(count int) (ports []int, err error) {
	for range count {
		listener, listenErr := net.Listen("tcp", hostPort(0))
		if listenErr != nil {
			return nil, listenErr
		}
		defer func() { err = errors.Join(err, listener.Close()) }()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}

func hostPort(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }
