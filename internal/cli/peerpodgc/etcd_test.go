package peerpodgc

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/peerpod"
)

// Verdicts rest on when objects were made, which the API server lets no client choose. So tests
// write such objects to their own cluster's etcd, and the command reads them through the API server.

type etcdRequest struct {
	Key      []byte `json:"key"`
	Value    []byte `json:"value,omitempty"`
	RangeEnd []byte `json:"range_end,omitempty"`
}

func callEtcd(t *testing.T, c *testcluster.Cluster, method string, request etcdRequest) {
	t.Helper()
	body, _ := json.Marshal(request)
	response, err := http.Post(c.EtcdURL()+"/v3/kv/"+method, "application/json", bytes.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
		t.Fatalf("etcd answered %s", answer)
	}
}

func etcdFolder(kind string) string {
	if kind == peerpod.PeerPodKind.Kind {
		return "/registry/" + peerpod.PeerPodKind.Group + "/peerpods"
	}
	return "/registry/" + strings.ToLower(kind) + "s"
}

func store[T metav1.Object](t *testing.T, c *testcluster.Cluster, kind string, object T) {
	t.Helper()
	value, err := json.Marshal(object)
	if err != nil {
		t.Fatal(err)
	}
	callEtcd(t, c, "put", etcdRequest{Key: []byte(path.Join(etcdFolder(kind), object.GetNamespace(), object.GetName())), Value: value})
}

func deleteAll(t *testing.T, c *testcluster.Cluster, kind string) {
	t.Helper()
	callEtcd(t, c, "deleterange", etcdRequest{Key: []byte(etcdFolder(kind) + "/"), RangeEnd: []byte(etcdFolder(kind) + "0")})
}

// backdate moves an object's creation, and every write to it, to that long ago.
func (f *fixture) backdate(object *unstructured.Unstructured, age time.Duration) *unstructured.Unstructured {
	f.Helper()
	object = f.cluster.Current(f, object)
	then, writes := metav1.NewTime(time.Now().Add(-age)), object.GetManagedFields()
	for i := range writes {
		writes[i].Time = &then
	}
	object.SetCreationTimestamp(then)
	object.SetManagedFields(writes)
	object.SetResourceVersion("")
	store(f.T, f.cluster, object.GetKind(), object)
	return object
}
