// Package e2e tests the whole agent against the sandbox: mostly the built
// nightbump command, as separate processes.
package e2e
