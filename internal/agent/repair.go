package agent

import (
	"os/exec"
	"strings"

	"github.com/nightbump/nightbump/internal/engine/repair"
	"github.com/nightbump/nightbump/internal/files/input"
)

// repairCommand checks the repair command at start-up, so that it cannot first fail after a GPU run.
func (a *Agent) repairCommand() (repair.Command, error) {
	settings := a.options.Config.Repair
	if len(settings.Command) == 0 {
		return repair.Command{}, nil
	}
	if _, err := exec.LookPath(settings.Command[0]); err != nil {
		remedy := "name a program that can be run"
		if strings.Contains(settings.Command[0], " ") {
			remedy = "write the program and its arguments as a list, such as [./repair.sh, --quiet]"
		}
		return repair.Command{}, input.Errorf("repair.command: %v; %s", err, remedy)
	}
	command := repair.Command{Argv: settings.Command, Timeout: settings.CommandTimeout}
	for _, name := range settings.CommandEnv {
		switch value := a.options.Getenv(name); {
		case a.redactor.Finds(value):
			return repair.Command{}, input.Errorf("repair.command-env: %s holds one of the agent's secrets, which the command is never given; remove it", name)
		case value == "":
			a.options.Log.Warn("a variable in repair.command-env is not set", "name", name)
		default:
			command.Env = append(command.Env, name+"="+value)
		}
	}
	return command, nil
}
