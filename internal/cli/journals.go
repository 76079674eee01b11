package cli

import (
	"github.com/spf13/cobra"

	"github.com/kubectl-owner/kubectl-owner/internal/change/journal"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Journals is --journal-dir.
type Journals struct{ chosen string }

// NewJournals adds the flag to a command.
func NewJournals(cmd *cobra.Command) *Journals {
	j := &Journals{}
	cmd.Flags().StringVar(&j.chosen, "journal-dir", "",
		"Folder of the journals that undo reads (default $XDG_STATE_HOME/kubectl-owner/journal)")
	CompleteFlag(cmd, "journal-dir", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	return j
}

// Dir is the folder in use.
func (j *Journals) Dir() (string, error) {
	if j.chosen != "" {
		return j.chosen, nil
	}
	return journal.DefaultDir()
}

// UndoCommand reverts that run, with the flags that lead back to its cluster and journal.
func (j *Journals) UndoCommand(env *Env, id string) string {
	words := []string{"kubectl", "owner", "undo", id}
	if j.chosen != "" {
		words = append(words, "--journal-dir", j.chosen)
	}
	return env.WithClusterFlags(text.Command(words...))
}
