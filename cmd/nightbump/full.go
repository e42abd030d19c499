//go:build !slim

package main

import "github.com/nightbump/nightbump/internal/agent/embedded"

var embeddedServer embedded.Server
