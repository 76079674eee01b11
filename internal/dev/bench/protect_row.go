package main

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

const (
	protectedNamespaces, protectedInEach = 10, 100
	deletesInARun                        = 200

	claimSpec = `"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"1Gi"}}`
)

// A twin is one of two API servers that hold the same objects.
type twin struct {
	*testcluster.Cluster
	client *http.Client
}

// protect times deletes that no guard concerns, on a server with 1,000 protected claims and on one with none.
// The two take turns at each request, so that whatever else the machine does falls on both alike.
func (b *bench) protect() {
	plain, guarded := b.seedClaims(), b.seedClaims()
	progress("protecting %d claims", protectedNamespaces*protectedInEach)
	for n := range protectedNamespaces {
		args := []string{"protect", "pvc", "-n", fmt.Sprint("team-", n), "--yes"}
		for i := range protectedInEach {
			args = append(args, fmt.Sprintf("data-%d-%d", n, i))
		}
		guarded.Shell(b).Exits(b, 0, plugin, args...)
	}
	policies := strings.Count(guarded.Shell(b).Exits(b, 0, "kubectl", "get", "validatingadmissionpolicies", "-o", "name").Stdout, "\n")
	fmt.Printf("\nan unrelated delete, with %d claims and their volumes protected by %d policies\n", protectedNamespaces*protectedInEach, policies)

	const configMap, claim = `{"metadata":{"name":%q}}`, `{"metadata":{"name":%q},"spec":{` + claimSpec + `}}`
	numbered := func(i int) string { return fmt.Sprint("other-", i) }
	without, with := b.medianDeletes("a ConfigMap", plain, guarded, "configmaps", configMap, numbered)
	atMost("time over no protection", with, without, 1.1)
	without, with = b.medianDeletes("another claim", plain, guarded, "persistentvolumeclaims", claim, numbered)
	atMost("time over no protection", with, without, 1.1)
	without, with = b.medianDeletes("a protected claim's namesake elsewhere", plain, guarded, "persistentvolumeclaims", claim, func(i int) string {
		return fmt.Sprintf("data-%d-%d", i%protectedNamespaces, i/protectedNamespaces)
	})
	atMost("time over no protection", with, without, 1.1)
}

func (b *bench) seedClaims() twin {
	cluster := testcluster.New(b)
	client, err := rest.HTTPClientFor(cluster.Config)
	must(b, err)
	t := twin{cluster, client}
	for n := range protectedNamespaces {
		must(b, b.post(t, "namespaces", fmt.Sprintf(`{"metadata":{"name":"team-%d"}}`, n)))
	}
	b.concurrently(protectedNamespaces*protectedInEach, func(i int) error {
		namespace, name := fmt.Sprint("team-", i/protectedInEach), fmt.Sprintf("data-%d-%d", i/protectedInEach, i%protectedInEach)
		if err := b.post(t, "namespaces/"+namespace+"/persistentvolumeclaims",
			fmt.Sprintf(`{"metadata":{"name":%q},"spec":{"volumeName":"pv-%d",%s}}`, name, i, claimSpec)); err != nil {
			return err
		}
		return b.post(t, "persistentvolumes", fmt.Sprintf(`{"metadata":{"name":"pv-%d"},"spec":{"accessModes":["ReadWriteOnce"],"capacity":{"storage":"1Gi"},`+
			`"claimRef":{"namespace":%q,"name":%q},"csi":{"driver":"example.com","volumeHandle":"%[1]d"}}}`, i, namespace, name))
	})
	return t
}

func (b *bench) post(t twin, path, body string) error {
	return b.send(t.client, http.MethodPost, t.Config.Host+"/api/v1/"+path, http.Header{"Content-Type": {"application/json"}}, strings.NewReader(body), io.Discard)
}

// medianDeletes creates objects in new namespaces and deletes them one at a time. It returns each server's median, in seconds.
func (b *bench) medianDeletes(what string, plain, guarded twin, resource, manifest string, name func(int) string) (without, with float64) {
	twins := []twin{plain, guarded}
	var times [2][]float64
	for range b.runs {
		var paths [2]string
		for side, t := range twins {
			paths[side] = "namespaces/" + t.Namespace(b) + "/" + resource
			b.concurrently(deletesInARun, func(i int) error { return b.post(t, paths[side], fmt.Sprintf(manifest, name(i))) })
			b.collectGarbage(t.Cluster)
		}
		for i := range deletesInARun {
			for _, side := range []int{i % 2, 1 - i%2} {
				t, start := twins[side], time.Now()
				must(b, b.send(t.client, http.MethodDelete, t.Config.Host+"/api/v1/"+paths[side]+"/"+name(i), http.Header{}, nil, io.Discard))
				times[side] = append(times[side], time.Since(start).Seconds())
			}
		}
	}
	median := func(of []float64) float64 { return slices.Sorted(slices.Values(of))[len(of)/2] }
	without, with = median(times[0]), median(times[1])
	fmt.Printf("  %-44s %7.3f ms, and %.3f ms with no protection (medians of %d)\n", what, 1000*with, 1000*without, len(times[0]))
	return without, with
}
