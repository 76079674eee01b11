package fluxtest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

// This file stands in for source-controller: it serves an archive, and writes its address in a source's status.

const sourceAPI = "source.toolkit.fluxcd.io/v1"

// RepositoryURL starts the address of each GitRepository. Nothing dials it.
const RepositoryURL = "https://git.example/"

func sourceCRDs() (manifests string) {
	for kind, plural := range map[string]string{
		"GitRepository": "gitrepositories", "OCIRepository": "ocirepositories", "Bucket": "buckets", "HelmChart": "helmcharts", "ExternalArtifact": "externalartifacts",
	} {
		manifests += fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.source.toolkit.fluxcd.io}
spec:
  group: source.toolkit.fluxcd.io
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]s}
  versions:
  - {name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, kind, plural)
	}
	return manifests
}

var serial atomic.Int64

// Commit makes a repository hold those manifests, by folder, and nothing else. It does not wait.
func (f *Flux) Commit(t testcluster.T, repository string, folders map[string]string) {
	t.Helper()
	files := map[string]string{}
	for folder, manifests := range folders {
		if files[folder+"/.keep"] = ""; strings.TrimSpace(manifests) != "" {
			files[folder+"/all.yaml"] = manifests
		}
	}
	f.publish(t, "GitRepository", repository, "url: "+RepositoryURL+repository, fmt.Sprintf("main@sha1:%040d", serial.Add(1)), files)
}

// Publish gives the HelmChart of that name a new version, whose one template is those manifests. It does not wait.
func (f *Flux) Publish(t testcluster.T, chart, manifests string) {
	t.Helper()
	version := fmt.Sprintf("1.0.%d", serial.Add(1))
	f.publish(t, "HelmChart", chart, "chart: "+chart, version, map[string]string{
		chart + "/Chart.yaml":         "{apiVersion: v2, name: " + chart + ", version: " + version + "}\n",
		chart + "/templates/all.yaml": manifests,
	})
}

func (f *Flux) publish(t testcluster.T, kind, name, spec, revision string, files map[string]string) {
	t.Helper()
	source := f.Get(t, sourceAPI, kind, Namespace, name)
	if source == nil {
		source = f.LoadIn(t, Namespace, fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\nspec:\n  %s", sourceAPI, kind, name, spec))[0]
	}
	archive := pack(t, files)
	sum := sha256.Sum256(archive)
	path := fmt.Sprintf("/%x.tar.gz", sum)
	f.archives.Store(path, archive)
	status := fmt.Sprintf(`{"status": {"observedGeneration": %d, "artifact": {"url": %q, "path": %q, "revision": %q, "digest": "sha256:%x"}}}`,
		source.GetGeneration(), f.server.URL+path, path, revision, sum)
	_, err := f.Resource(t, sourceAPI, kind, Namespace).Patch(t.Context(), name, types.MergePatchType, []byte(status), metav1.PatchOptions{}, "status")
	must(t, err)
}

func pack(t testcluster.T, files map[string]string) []byte {
	t.Helper()
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	for name, content := range files {
		must(t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(content))}))
		_, err := archive.Write([]byte(content))
		must(t, err)
	}
	must(t, errors.Join(archive.Close(), compressor.Close()))
	return packed.Bytes()
}

func (f *Flux) serve(w http.ResponseWriter, r *http.Request) {
	if archive, found := f.archives.Load(r.URL.Path); found {
		_, _ = w.Write(archive.([]byte))
	} else {
		http.NotFound(w, r)
	}
}

// revisions are the sources' latest, by "Kind/name".
func (f *Flux) revisions(t testcluster.T) map[string]string {
	t.Helper()
	revisions := map[string]string{}
	for _, source := range append(f.list(t, sourceAPI, "GitRepository"), f.list(t, sourceAPI, "HelmChart")...) {
		revisions[source.GetKind()+"/"+source.GetName()], _, _ = unstructured.NestedString(source.Object, "status", "artifact", "revision")
	}
	return revisions
}
