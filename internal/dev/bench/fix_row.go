package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/kubectl-owner/kubectl-owner/internal/change"
)

// fix times the repair of a namespace as a restore leaves it, with every owner recreated. The bare
// patches are the same ones in reverse, so each contender sets the other's task.
func (b *bench) fix() {
	const staleUID, dependentsPerOwner = "00000000-0000-0000-0000-000000000000", 10
	cluster, references := b.cluster(), b.objects/10
	namespace := cluster.Namespace(b)
	configMaps := cluster.Resource(b, "v1", "ConfigMap", namespace)
	create := func(name string, owners ...metav1.OwnerReference) (*unstructured.Unstructured, error) {
		var o unstructured.Unstructured
		o.SetAPIVersion("v1")
		o.SetKind("ConfigMap")
		o.SetName(name)
		o.SetOwnerReferences(owners)
		return configMaps.Create(b.Context(), &o, metav1.CreateOptions{})
	}

	progress("creating %d references", references)
	patches := make([]string, references)
	b.concurrently(references/dependentsPerOwner, func(n int) error {
		owner, err := create(fmt.Sprint("owner-", n))
		if err != nil {
			return err
		}
		owners := func(uid types.UID) string {
			return fmt.Sprintf(`[{"apiVersion":"v1","kind":"ConfigMap","name":%q,"uid":%q}]`, owner.GetName(), uid)
		}
		for i := n * dependentsPerOwner; i < (n+1)*dependentsPerOwner; i++ {
			dependent, err := create(fmt.Sprint("dependent-", i), metav1.OwnerReference{APIVersion: "v1", Kind: "ConfigMap", Name: owner.GetName(), UID: owner.GetUID()})
			if err != nil {
				return err
			}
			// The second test also proves that the run of fix before it repaired this object.
			patches[i] = fmt.Sprintf(`[{"op":"test","path":"/metadata/uid","value":%q},{"op":"test","path":"/metadata/ownerReferences","value":%s},`+
				`{"op":"add","path":"/metadata/ownerReferences","value":%s}]`, dependent.GetUID(), owners(owner.GetUID()), owners(staleUID))
		}
		return nil
	})

	client, err := rest.HTTPClientFor(cluster.Config)
	must(b, err)
	header := http.Header{
		"Content-Type": {string(types.JSONPatchType)},
		"Accept":       {"application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"},
	}
	bare := timed("the patches, sent bare", func() {
		b.concurrently(references, func(i int) error {
			address := fmt.Sprintf("%s/api/v1/namespaces/%s/configmaps/dependent-%d?fieldManager=bench", cluster.Config.Host, namespace, i)
			return b.send(client, http.MethodPatch, address, header, strings.NewReader(patches[i]), io.Discard)
		})
	})
	fix := b.command("fix --yes", cluster.Shell(b), plugin, "fix", "-n", namespace, "--yes")
	unsettled := b.command("fix --yes --settle=0", cluster.Shell(b), plugin, "fix", "-n", namespace, "--yes", "--settle=0")
	again := &contender{name: "the patches, sent bare again", run: bare.run}
	b.raceOn(cluster, fmt.Sprintf("fix of %d references", references), bare, fix, again, unsettled)
	atMost("time over the bare patches", fix.time(), bare.time(), 1.4)
	atMost("the same without the wait", unsettled.time(), again.time(), 1.4)
}

// concurrently calls do for each index below n, as many at once as fix does.
func (b *bench) concurrently(n int, do func(i int) error) {
	var calls errgroup.Group
	calls.SetLimit(change.DefaultConcurrency)
	for i := range n {
		calls.Go(func() error { return do(i) })
	}
	must(b, calls.Wait())
}
