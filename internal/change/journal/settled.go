package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

// A killed run's journal can end in a torn line, so what is learnt of it later goes in a file beside it, a number a line.
const settledExtension = ".settled"

// Write is one entry of one run.
type Write struct {
	ID string
	N  int
}

// Settle records that writes of unknown outcome have turned out to be done.
func Settle(dir string, writes []Write) error {
	lines := map[string][]byte{}
	for _, w := range writes {
		lines[w.ID] = fmt.Appendln(lines[w.ID], w.N)
	}
	for id, numbers := range lines {
		file, err := os.OpenFile(filepath.Join(dir, filepath.Base(id)+settledExtension), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return err
		}
		_, err = file.Write(numbers)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) addSettled(path string) {
	data, _ := os.ReadFile(path) // without it the outcomes stay unknown, and undo looks at the objects
	settled := slices.Sorted(strings.FieldsSeq(string(data)))
	for _, entry := range r.Entries {
		if _, found := slices.BinarySearch(settled, strconv.Itoa(entry.N)); found && entry.MayHaveLanded() && !entry.Landed() {
			entry.Result = &Result{N: entry.N, Status: plan.Done}
		}
	}
}
