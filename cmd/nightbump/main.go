// Command nightbump keeps inference engine images current in a benchmark repository.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/nightbump/nightbump/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, cli.Process{
		Args: os.Args[1:], Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv, Temporal: embeddedServer,
	}))
}
