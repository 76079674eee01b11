package compat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest/awstest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

func savedObjects(t *testing.T, name string) testcluster.Objects {
	return testcluster.Parse(t, strings.ReplaceAll(read(t, recorded, name), "\n", "\n---\n"))
}

// restore starts a cluster that holds the objects. They go straight into its etcd, since the
// recorded files name them by UID, and an API server would give them new ones.
func restore(t *testing.T, objects testcluster.Objects) *testcluster.Cluster {
	cluster := testcluster.New(t)
	for _, o := range objects {
		store(t, cluster, o)
	}
	served, err := discovery.NewDiscoveryClientForConfig(cluster.Config)
	must(t, err)
	testcluster.Eventually(t, func() error {
		_, lists, err := served.ServerGroupsAndResources()
		for _, o := range objects {
			serves := func(list *metav1.APIResourceList) bool {
				return list.GroupVersion == o.GetAPIVersion() &&
					slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Kind == o.GetKind() })
			}
			if err == nil && !slices.ContainsFunc(lists, serves) {
				err = fmt.Errorf("%s is not served", o.GetKind())
			}
		}
		return err
	})
	return cluster
}

func store(t *testing.T, cluster *testcluster.Cluster, o *unstructured.Unstructured) {
	value, err := o.MarshalJSON()
	must(t, err)
	entry, err := json.Marshal(map[string][]byte{"key": []byte(storageKey(o)), "value": value})
	must(t, err)
	response, err := http.Post(cluster.EtcdURL()+"/v3/kv/put", "application/json", bytes.NewReader(entry))
	must(t, err)
	must(t, response.Body.Close())
	if response.StatusCode != http.StatusOK {
		t.Fatalf("etcd answered %s for %s", response.Status, storageKey(o))
	}
}

// storageKey has the group for CRDs and custom resources alone.
func storageKey(o *unstructured.Unstructured) string {
	resource, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	prefix := resource.Resource
	switch custom := strings.Contains(resource.Group, ".") && !strings.HasSuffix(resource.Group, ".k8s.io"); {
	case custom || prefix == "customresourcedefinitions":
		prefix = resource.Group + "/" + prefix
	case prefix == "services":
		prefix += "/specs"
	}
	return path.Join("/registry", prefix, o.GetNamespace(), o.GetName())
}

// leakVM gives the cluster an adaptor whose cloud is on loopback, and a VM that has outlived its pod.
func leakVM(t *testing.T, cluster *testcluster.Cluster) (endpoint string) {
	cloud := awstest.Start(t, &cloudtest.Faults{})
	made := time.Now().Add(-3 * time.Hour)
	id := cloud.Create(cloudtest.VM{Name: "podvm-web-0a1b2c3d", Created: made})
	objects := cluster.LoadIn(t, "confidential-containers-system", fmt.Sprintf(`
apiVersion: v1
kind: ConfigMap
metadata: {name: peer-pods-cm}
data: {CLOUD_PROVIDER: aws, AWS_REGION: %s, AWS_ENDPOINT_URL: %q}
---
apiVersion: v1
kind: Secret
metadata: {name: peer-pods-secret}
stringData: {AWS_ACCESS_KEY_ID: %s, AWS_SECRET_ACCESS_KEY: %s}
---
apiVersion: confidentialcontainers.org/v1alpha1
kind: PeerPod
metadata:
  name: web-resource-1
  finalizers: [peer.pod/finalizer]
  ownerReferences: [{apiVersion: v1, kind: Pod, name: web, uid: 0a1b2c3d-0000-4000-8000-000000000000, controller: true}]
spec: {cloudProvider: aws, instanceID: %s}`, awstest.Region, cloud.URL, awstest.AccessKey, awstest.SecretKey, id))
	// A PeerPod that is much younger than its VM is a copy.
	peerPod := objects.Get(t, "PeerPod/web-resource-1")
	peerPod.SetCreationTimestamp(metav1.NewTime(made))
	store(t, cluster, peerPod)
	return cloud.URL
}
