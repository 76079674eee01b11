package compat

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

// recordedRuns leave a journal each, and between them every kind of entry.
var recordedRuns = []string{
	"owner fix -n billing --checks owner-recreated --settle=0",
	"owner set secret/api-key --owner configmap/settings --controller -n billing",
	"owner remove pvc/data-ledger-0 --owner statefulset/ledger -n billing",
	"owner transfer secret/signing-key --from configmap/settings --to statefulset/ledger -n billing",
	"owner transfer configmap/rates --to-release billing/reports -n billing",
	"owner unstick backup/retired --finalizer ops.example.com/delete-archives -n billing",
	"owner set secret/spare --owner configmap/settings -n billing",
	"owner undo",
	"pivot-prepare -n metal3 --crd racks.example.com --crd sites.example.com --expected $FILES/pivot-list.json",
	"dm-migrate --overwrite --delete-source",
	"peerpod-gc",
}

// recordStoredFiles has the release change a cluster, and keeps what it stored, with the objects before and after.
func recordStoredFiles(t *testing.T) {
	must(t, os.RemoveAll(recorded))
	must(t, os.MkdirAll(recorded, 0o750))
	cluster := testcluster.New(t)
	populate(t, cluster)
	before := listObjects(t, cluster)

	u := newUser(t, cluster)
	u.files, _ = filepath.Abs(recorded)
	succeeds := func(line string) string {
		result := u.run(line)
		if result.Code != 0 && result.Code != 3 { // 3 is for a finalizer whose controller is unknown
			t.Fatalf("%s: exit code %d\n%s%s", line, result.Code, result.Stdout, result.Stderr)
		}
		return result.Stdout
	}
	leakVM(t, cluster)
	for _, line := range recordedRuns {
		succeeds(line + " --yes --journal-dir $FILES/journals")
	}
	write(t, "snapshot.json", succeeds("owner snapshot -A --settle=0"))
	succeeds("owner audit -A --settle=0 --stuck-after=1ms --write-baseline $FILES/baseline.yaml")

	after := listObjects(t, cluster)
	before = slices.DeleteFunc(before, func(o *unstructured.Unstructured) bool {
		now := cluster.Current(t, o)
		return now != nil && now.GetResourceVersion() == o.GetResourceVersion()
	})
	save(t, "cluster-before.jsonl", before)
	save(t, "cluster-after.jsonl", after)
}

// populate loads the demo's shop, with its faults, and testdata/scene.
func populate(t *testing.T, cluster *testcluster.Cluster) {
	demo := testcluster.RepoPath(t, "testdata", "demo")
	cluster.LoadFiles(t, filepath.Join(demo, "shop.yaml"))
	cluster.StartCollector(t, "deployment", "replicaset", "statefulset", "job", "endpointslice", "serviceaccount")
	cluster.Settle(t)
	cluster.StopCollector()
	cluster.LoadFiles(t, filepath.Join(demo, "restore.yaml"), filepath.Join(demo, "upgrade.yaml"), "testdata/scene")

	chart, err := filepath.Abs("testdata/scene/chart")
	must(t, err)
	for _, release := range [][3]string{
		{"helm3", "invoices", "{templates,rates}"}, {"helm3", "invoices", "{templates,rates,reminders}"}, {"helm4", "reports", "{layouts}"},
	} {
		cluster.Shell(t).Exits(t, 0, release[0], "upgrade", "--install", "-n", "billing", release[1], chart, "--set", "maps="+release[2])
	}
}

// listObjects leaves out what a cluster makes for itself, but for the namespaces, and leakVM's.
func listObjects(t *testing.T, cluster *testcluster.Cluster) testcluster.Objects {
	get := func(args ...string) testcluster.Objects {
		return testcluster.Parse(t, cluster.Shell(t).Exits(t, 0, "kubectl", append([]string{"get", "-o", "json"}, args...)...).Stdout)
	}
	resources := "ns,crd,pv,pvc,cm,secret,sa,po,svc,endpointslice,deploy,rs,sts,controllerrevision,job"
	for _, crd := range get("crd") {
		resources += "," + crd.GetName()
	}
	return slices.DeleteFunc(append(get(resources, "-A"), get("clusterrole", "checkout-node-reader")...), func(o *unstructured.Unstructured) bool {
		return slices.Contains([]string{"default", "kube-system", "kube-public", "kube-node-lease", "confidential-containers-system"}, o.GetNamespace())
	})
}

func save(t *testing.T, name string, objects testcluster.Objects) {
	var lines strings.Builder
	for _, o := range objects {
		o.SetResourceVersion("") // etcd's to give
		line, err := o.MarshalJSON()
		must(t, err)
		lines.Write(line)
	}
	write(t, name, lines.String())
}
