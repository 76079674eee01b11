package conformance

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

const ownsItsClaim = `
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: main, image: example}], terminationGracePeriodSeconds: 1}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
`

// A slow webhook holds the controller in the middle of a sync, as a busy API server can.
func TestAStatefulSetThatIsMakingAPodLosesTheClaimThatItOrphans(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t)
	set := cluster.LoadIn(t, "shop", ownsItsClaim).Get(t, "StatefulSet/db")
	cluster.Settle(t)
	claim := cluster.Get(t, "v1", "PersistentVolumeClaim", "shop", "data-db-0")

	held, release := holdNewPods(t, cluster)
	cluster.Delete(t, cluster.Get(t, "v1", "Pod", "shop", "db-0"), metav1.DeletePropagationBackground)
	<-held
	before := readState(t, cluster)
	impact := predict.New(before.Inventory).Impact(predict.Scenario{
		Deletes: []graph.Delete{{Object: before.ByUID(set.GetUID()), Policy: metav1.DeletePropagationOrphan}},
	})
	if !slices.ContainsFunc(impact.Objects, func(o predict.Reached) bool {
		return o.Object.UID == claim.GetUID() && o.Eventually == finding.Unknown
	}) {
		t.Errorf("the claim is not said to be at risk: %+v", impact.Objects)
	}

	cluster.Delete(t, set, metav1.DeletePropagationOrphan)
	cluster.AwaitGone(t, set)
	if owners := cluster.Current(t, claim).GetOwnerReferences(); len(owners) > 0 {
		t.Fatalf("the claim was not orphaned: %v", owners)
	}
	release()
	cluster.AwaitGone(t, claim)
}

// holdNewPods makes the creation of a Pod wait until it is released. The channel is closed once one does.
func holdNewPods(t *testing.T, cluster *testcluster.Cluster) (held <-chan struct{}, release func()) {
	waiting, released := make(chan struct{}), make(chan struct{})
	arrive, release := sync.OnceFunc(func() { close(waiting) }), sync.OnceFunc(func() { close(released) })
	webhook := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // whatever it is, no answer lets it through
		arrive()
		<-released
	}))
	t.Cleanup(webhook.Close)
	t.Cleanup(release)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw})
	cluster.Load(t, fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: slow}
webhooks:
- name: slow.example.com
  clientConfig: {url: %q, caBundle: %s}
  rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 30
`, webhook.URL, base64.StdEncoding.EncodeToString(authority)))
	cluster.Settle(t)
	return waiting, release
}
