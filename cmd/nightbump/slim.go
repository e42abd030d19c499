//go:build slim

package main

import "github.com/nightbump/nightbump/internal/agent"

// A slim build has neither Temporal's server nor its UI.
var embeddedServer agent.EmbeddedServer
