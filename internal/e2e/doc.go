// Package e2e tests the built nightbump command from outside, as separate
// processes. It is the only test package that needs the Temporal server linked.
package e2e
