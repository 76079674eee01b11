package owner_test

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

func TestPreviewScripts(t *testing.T) {
	testcluster.Scripts(t, testscript.Params{Dir: "testdata/preview"}, "kubectl-owner")
}
