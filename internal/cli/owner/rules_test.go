package owner_test

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

func TestRulesScripts(t *testing.T) {
	testcluster.Scripts(t, testscript.Params{Dir: "testdata/rules"}, "kubectl-owner", "helm3")
}
