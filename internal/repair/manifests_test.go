package repair

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	it "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

// restore holds manifests, each "ID" and its JSON, against a cluster. It returns the findings' checks before and after mending, and the output.
func restore(t *testing.T, cluster *it.Builder, manifests ...string) (before, after []string, output string) {
	t.Helper()
	files := it.Dump(t, slices.Concat(predict.Needs, []inventory.Need{audit.TokenDetail.Need})...)
	var bodies []json.RawMessage
	for pair := range slices.Chunk(manifests, 2) {
		var meta metav1.PartialObjectMetadata
		if err := json.Unmarshal([]byte(pair[1]), &meta); err != nil {
			t.Fatal(err)
		}
		o := files.Add(pair[0], it.Body(pair[1]), it.UID(""))
		o.Annotations, o.Owners = inventory.PairsOf(meta.Annotations), meta.OwnerReferences
		bodies = append(bodies, json.RawMessage(pair[1]))
	}
	for _, o := range cluster.Objects() {
		o.Created = 1
	}
	applied := SimulateApply(cluster.Inventory, files.Objects())
	checks := func() (names []string) {
		for _, f := range applied.Audit(predict.New(cluster.Inventory), audit.Options{}).Findings {
			names = append(names, f.Check)
		}
		slices.Sort(names)
		return names
	}
	before = checks()
	mended, err := applied.Mend(bodies, audit.Options{}, LeaveOrphans)
	if err != nil {
		t.Fatal(err)
	}
	return before, checks(), fmt.Sprintf("%s", mended.Manifests)
}

func TestARestoreDoesNotPutDeleteBackOnARetainedVolume(t *testing.T) {
	c := it.Cluster(t, predict.SnapshotNeeds...)
	c.Serve("v1", "PersistentVolumeClaim", true)
	const claimRef = `"claimRef": {"namespace": "shop", "name": "data", "uid": "old"}`
	c.Add("v1 PersistentVolume disk", it.Body(`{"spec": {"persistentVolumeReclaimPolicy": "Retain", `+claimRef+`}, "status": {"phase": "Released"}}`))
	before, after, output := restore(t, c,
		"v1 PersistentVolume disk", `{"spec": {"persistentVolumeReclaimPolicy": "Delete", `+claimRef+`}}`,
		"v1 PersistentVolumeClaim shop/data", `{"spec": {"volumeName": "disk"}}`)
	expect(t, before, audit.ApplyDestroysData, audit.VolumeClaimStale)
	if len(after) > 0 || strings.Contains(output, "Delete") || !strings.Contains(output, "Retain") {
		t.Errorf("the findings %v are left, in %s", after, output)
	}
}

func TestARestoreThatScalesDownDestroysData(t *testing.T) {
	c := it.Cluster(t, predict.SnapshotNeeds...)
	set := c.Add("apps/v1 StatefulSet shop/db",
		it.Body("spec: {replicas: 2, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}, volumeClaimTemplates: [{metadata: {name: data}}]}"))
	c.Add("v1 Pod shop/db-1", it.OwnedBy(set, it.Controller))
	c.Add("v1 PersistentVolumeClaim shop/data-db-1", it.Body("spec: {volumeName: disk}"))
	c.Add("v1 PersistentVolume disk", it.Body("spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: data-db-1}}"))
	_, after, _ := restore(t, c, "apps/v1 StatefulSet shop/db", `{"spec": {"replicas": 1}}`)
	expect(t, after, audit.ApplyDestroysData)
}

func TestOnlyATokenLosesItsOldAccount(t *testing.T) {
	const secret = `{"type": %q, "data": {"token": "b2xk"}, "metadata": {"annotations": {
		"kubernetes.io/service-account.name": "robot", "kubernetes.io/service-account.uid": "old"}}}`
	for _, exists := range []bool{false, true} {
		for kind, stale := range map[string]bool{"Opaque": false, "kubernetes.io/service-account-token": true} {
			c := it.Cluster(t)
			if c.Add("v1 ServiceAccount shop/robot"); exists {
				c.Add("v1 Secret shop/key")
			}
			before, after, output := restore(t, c, "v1 Secret shop/key", fmt.Sprintf(secret, kind))
			if (len(before) > 0) != stale || len(after) > 0 || strings.Contains(output, "b2xk") == stale {
				t.Errorf("%s, existing %t: the findings are %v and then %v, in %s", kind, exists, before, after, output)
			}
		}
	}
}

func TestAPolicyDoesNotHideThatAManifestsOwnerIsGoing(t *testing.T) {
	c := it.Cluster(t, predict.SnapshotNeeds...)
	owner := c.Add("v1 ConfigMap shop/app", it.Terminating("a/b"))
	c.Add("admissionregistration.k8s.io/v1 ValidatingAdmissionPolicy guard",
		it.Body(`spec: {matchConstraints: {resourceRules: [{operations: [DELETE], apiGroups: [""], apiVersions: [v1], resources: [secrets]}]}}`))
	c.Add("admissionregistration.k8s.io/v1 ValidatingAdmissionPolicyBinding guard", it.Body("spec: {policyName: guard, validationActions: [Deny]}"))
	before, _, _ := restore(t, c, "v1 Secret shop/key",
		fmt.Sprintf(`{"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "app", "uid": %q}]}}`, owner.UID))
	expect(t, before, audit.OwnerMissing)
}
