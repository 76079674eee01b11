package cli

import (
	"errors"
	"testing"
)

func TestExitCodesRank(t *testing.T) {
	if !errors.Is(Exit(ExitIncomplete, ExitFindings), ExitFindings) || !errors.Is(Exit(ExitFindings, ExitFailed), ExitFailed) || Exit(ExitClean) != nil {
		t.Error("2 must come before 1, and 1 before 3")
	}
}
