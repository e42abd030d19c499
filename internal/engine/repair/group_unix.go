//go:build unix

package repair

import (
	"os/exec"
	"syscall"
)

// runAsGroup runs a command, and leaves none of its process group running.
func runAsGroup(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Start(); err != nil {
		return err
	}
	defer func() { _ = cmd.Cancel() }()
	return cmd.Wait()
}
