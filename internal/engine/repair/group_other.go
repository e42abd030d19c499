//go:build !unix

package repair

import (
	"errors"
	"os/exec"
)

// runAsGroup refuses where a time limit could not stop the command's children.
func runAsGroup(*exec.Cmd) error { return errors.New("a repair command needs Linux or macOS") }
