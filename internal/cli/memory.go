package cli

import (
	"time"

	"github.com/spf13/cobra"
)

func (a *app) memoryCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "memory",
		Short: "List what the fleet has learnt: bad and good images, repairs and cluster faults",
		Long:  "List the lessons that the running agent acts on. Each expires by itself, and\n`nightbump forget` clears one by the ID in the first column.",
		Example: `  nightbump memory
  nightbump memory --json | jq '.lessons[] | select(.kind == "bad-image") | .image'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := a.client(cmd)
			if err != nil {
				return err
			}
			memory, err := client.Memory(cmd.Context())
			if err != nil {
				return err
			}
			return a.printJSONOrTable(asJSON, memory, func(s *textTable) {
				if len(memory.Lessons) == 0 {
					s.row(english.Say("memory.empty"))
				}
				for _, lesson := range memory.Lessons {
					s.row(lesson.ID, lesson.Kind, "expires "+english.When(lesson.Expires, time.Now()), english.Lesson(lesson), lesson.Image)
				}
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
