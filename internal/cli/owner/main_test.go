package owner_test

import (
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

func TestMain(m *testing.M) { testcluster.Main(m) }
