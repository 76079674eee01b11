package peerpodgc

import (
	"path"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest/alibabatest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest/azuretest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest/gcptest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest/ibmiamtest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest/ibmvpctest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest/powervstest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/peerpod"
)

func on[B cloudtest.Backend](t *testing.T, isolate func(*testing.T), start func(testing.TB, *cloudtest.Faults) B) *fixture {
	isolate(t)
	faults := &cloudtest.Faults{}
	return newFixture(t, start(t, faults), faults)
}

func TestEndToEndOnTheOtherClouds(t *testing.T) {
	testcluster.Shared(t).StartCollector(t)
	t.Run("azure", func(t *testing.T) {
		on(t, azuretest.Isolate, azuretest.Start).endToEnd(traits{experimental: true, idSaysWhere: true})
	})
	t.Run("gcp", func(t *testing.T) { on(t, gcptest.Isolate, gcptest.Start).endToEnd(traits{experimental: true}) })
	t.Run("ibmcloud", func(t *testing.T) { on(t, ibmiamtest.Isolate, ibmvpctest.Start).endToEnd(traits{experimental: true}) })
	t.Run("ibmcloud-powervs", func(t *testing.T) {
		on(t, ibmiamtest.Isolate, powervstest.Start).endToEnd(traits{experimental: true, noTags: true})
	})
	t.Run("alibabacloud", func(t *testing.T) { on(t, alibabatest.Isolate, alibabatest.Start).endToEnd(traits{experimental: true}) })
}

func TestAzureLeftoversGoAndAnotherGroupsPeerPodStays(t *testing.T) {
	f := on(t, azuretest.Isolate, azuretest.Start)
	halfway, released := f.leak("halfway")
	stray := f.vm("stray", old, nil)
	f.backend.DropVM(halfway)
	f.backend.DropVM(stray)
	elsewhere := strings.Replace(f.backend.UnusedID(), azuretest.Group, "other", 1)
	held, spared := f.orphan("absent", elsewhere), f.keep(stray)

	f.wantVerdicts(f.report(cli.ExitIncomplete, "--yes"), verdicts{halfway: peerpod.Gone, stray: peerpod.Unclaimed, elsewhere: peerpod.Unknown})
	f.wantGone(halfway)
	f.cluster.AwaitGone(t, released)
	spared()
	f.gc(cli.ExitIncomplete, "--yes", "--instance", stray, "--allow-unclaimed")
	f.wantGone(stray)
	f.wantHeld(held)
	f.gc(cli.ExitClean, "--yes", "--instance", elsewhere, "--allow-unclaimed")
	f.cluster.AwaitGone(t, held)
}

func TestAVMThatTheListMissesDoesNotGoAsLeftovers(t *testing.T) {
	f := on(t, azuretest.Isolate, azuretest.Start)
	f.backend.(*azuretest.Server).Lagging = true
	f.pod("web", corev1.PodRunning)
	spared := f.keep(f.vm("web", old, f.clusterTag()))
	f.wantSaid(f.gc(cli.ExitFindings, "--yes").Stdout, "exists after all")
	spared()
}

func TestAnAzureVMGoesByItsName(t *testing.T) {
	f := on(t, azuretest.Isolate, azuretest.Start)
	id, spared := f.vm("stray", old, nil), f.keep(f.vm("other", old, nil))
	table := f.gc(cli.ExitClean, "--check").Stdout
	if strings.Count(table, path.Base(id)) != 1 || strings.Contains(table, "/subscriptions/") {
		t.Errorf("want the name alone, and once, in:\n%s", table)
	}
	f.wantSaid(f.gc(cli.ExitClean, "--check", "-o", "wide").Stdout, strings.ToLower(id))
	f.gc(cli.ExitClean, "--yes", "--instance", path.Base(id), "--allow-unclaimed")
	f.wantGone(id)
	spared()
}
