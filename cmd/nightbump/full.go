//go:build !slim

package main

import "github.com/nightbump/nightbump/internal/embedded"

var embeddedServer embedded.Server
