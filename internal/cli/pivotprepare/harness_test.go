package pivotprepare_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/pivot"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

const plugin = "kubectl-pivot_prepare"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustUnlessGone(t testing.TB, err error) {
	t.Helper()
	if !apierrors.IsNotFound(err) {
		must(t, err)
	}
}

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t testing.TB, output string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(output, phrase) {
			t.Errorf("no %q in:\n%s", phrase, output)
		}
	}
}

var installed = map[*testcluster.Cluster]bool{}

// management installs the CRDs: the real ones where UPSTREAM_CRDS has them, and otherwise ours.
func management(t testing.TB, c *testcluster.Cluster) *testcluster.Cluster {
	t.Helper()
	if installed[c] {
		return c
	}
	installed[c] = true
	if testcluster.UpstreamCRDs() != "" {
		c.InstallCRDs(t, testcluster.UpstreamCRDs("cluster-api"), testcluster.UpstreamCRDs("metal3"))
	}
	var crds strings.Builder
	for name, k := range kinds {
		if k.plural != "" && getCRD(t, c, crdName(name)) == nil {
			crds.WriteString(crdManifest(name))
		}
	}
	c.Load(t, crds.String())
	return c
}

func getCRD(t testing.TB, c *testcluster.Cluster, name string) *unstructured.Unstructured {
	return c.Get(t, "apiextensions.k8s.io/v1", "CustomResourceDefinition", "", name)
}

// site is one test's namespace on the shared source, and a user who pivots it.
// Labels on CRDs reach the whole cluster, so tests that have a site do not run in parallel.
type site struct {
	t              testing.TB
	source, target *testcluster.Cluster
	namespace      string
	shell          *testcluster.Shell
	objects        testcluster.Objects
}

// newSite takes a nil target for a test that moves nothing.
func newSite(t testing.TB, target *testcluster.Cluster) *site {
	t.Helper()
	source := management(t, testcluster.Shared(t))
	s := &site{t: t, source: source, target: target, namespace: source.Namespace(t)}
	s.shell = source.In(t, s.namespace).Shell(t)
	s.reset(source)
	if target != nil {
		s.reset(target)
	}
	return s
}

// reset takes away what earlier tests left that reaches beyond its namespace.
func (s *site) reset(c *testcluster.Cluster) {
	for _, name := range []string{"BareMetalHost", "Rack", "Site", "Provider", "Deployment"} {
		list, err := c.Resource(s.t, kinds[name].apiVersion, name, "").List(s.t.Context(), metav1.ListOptions{})
		must(s.t, err)
		for _, o := range list.Items {
			// Deleting one object can have the collector take the next.
			client := c.Resource(s.t, o.GetAPIVersion(), name, o.GetNamespace())
			_, err := client.Patch(s.t.Context(), o.GetName(), types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
			mustUnlessGone(s.t, err)
			mustUnlessGone(s.t, client.Delete(s.t.Context(), o.GetName(), metav1.DeleteOptions{}))
		}
	}
	for name, k := range kinds {
		if k.plural == "" || k.installed {
			continue
		}
		if crd := getCRD(s.t, c, crdName(name)); len(crd.GetLabels()) > 0 || crd.GetAnnotations()[pivot.RecordAnnotation] != "" {
			patch(s.t, c, crd, `{"metadata":{"labels":null,"annotations":{"`+pivot.RecordAnnotation+`":null}}}`)
		}
	}
}

func patch(t testing.TB, c *testcluster.Cluster, o *unstructured.Unstructured, body string, subresource ...string) {
	t.Helper()
	_, err := c.Resource(t, o.GetAPIVersion(), o.GetKind(), o.GetNamespace()).
		Patch(t.Context(), o.GetName(), types.MergePatchType, []byte(body), metav1.PatchOptions{}, subresource...)
	must(t, err)
}

func (s *site) load(in sample) *site {
	s.t.Helper()
	for crd, labels := range in.crdLabels {
		for _, label := range labels {
			patch(s.t, s.source, getCRD(s.t, s.source, crd), `{"metadata":{"labels":{"`+label+`":""}}}`)
		}
	}
	s.objects = append(s.objects, s.source.LoadIn(s.t, s.namespace, strings.ReplaceAll(in.manifests, "namespace: metal3", "namespace: "+s.namespace))...)
	return s
}

func (s *site) add(objects ...*object) *site {
	s.t.Helper()
	return s.load(sample{manifests: manifests(objects...)})
}

// on returns the namesake of one of the site's objects on that cluster, or nil.
func (s *site) on(c *testcluster.Cluster, o *unstructured.Unstructured) *unstructured.Unstructured {
	return c.Get(s.t, o.GetAPIVersion(), o.GetKind(), o.GetNamespace(), o.GetName())
}

func (s *site) now(name string) *unstructured.Unstructured {
	s.t.Helper()
	return s.on(s.source, s.objects.Get(s.t, name))
}

func (s *site) toTarget() string { return "--to-kubeconfig=" + s.target.Kubeconfig }

func (s *site) run(code int, args ...string) testcluster.Result {
	s.t.Helper()
	return s.shell.Exits(s.t, code, plugin, args...)
}

// document has the fields of every mode's report.
type document struct {
	Findings []finding.Finding
	Gaps     []inventory.Gap
	Changes  []report.Change
	Objects  []pivot.Verdict
	Expected string
	Run      string
	Next     []string
	// Code is the exit code.
	Code int `json:"-"`
}

const anyCode = -1

func (s *site) report(code int, args ...string) document {
	s.t.Helper()
	return parseReport(s.t, code, s.shell.Run(s.t, plugin, append(args, "-o", "json")...))
}

func parseReport(t testing.TB, code int, result testcluster.Result) document {
	t.Helper()
	doc := document{Code: result.Code}
	if err := json.Unmarshal([]byte(result.Stdout), &doc); err != nil || code != anyCode && result.Code != code {
		t.Fatalf("exit code %d, want %d; %v\n%s\n%s", result.Code, code, err, result.Stdout, result.Stderr)
	}
	return doc
}

// found reads "host-busy BareMetalHost/a" for each finding, sorted.
func (d document) found() []string {
	var lines []string
	for _, f := range d.Findings {
		lines = append(lines, f.Check+" "+f.Object.Kind+"/"+f.Object.Name)
	}
	return slices.Sorted(slices.Values(lines))
}

// marks is all that preparing may touch, of the site's objects and Metal3's CRDs.
type marks struct {
	Labels, Annotations map[string]string
	Owners              []metav1.OwnerReference
}

func (s *site) marks() map[string]marks {
	objects := slices.Clone(s.objects)
	for name, k := range kinds {
		if k.plural != "" {
			objects = append(objects, getCRD(s.t, s.source, crdName(name)))
		}
	}
	all := map[string]marks{}
	for _, o := range objects {
		if o = s.on(s.source, o); o != nil {
			all[o.GetKind()+"/"+o.GetName()] = marks{o.GetLabels(), o.GetAnnotations(), o.GetOwnerReferences()}
		}
	}
	return all
}

// move runs the real clusterctl, and plays CAPM3's part while it waits.
func (s *site) move() {
	s.t.Helper()
	done := make(chan testcluster.Result, 1)
	cmd := s.clusterctl()
	go func() { done <- testcluster.Capture(s.t, cmd) }()
	var result testcluster.Result
	for waiting := true; waiting; {
		select {
		case result = <-done:
			waiting = false
		case <-time.After(100 * time.Millisecond):
			s.playCAPM3()
		}
	}
	if result.Code != 0 {
		s.t.Fatalf("clusterctl move: exit code %d\n%s%s", result.Code, result.Stdout, result.Stderr)
	}
}

func (s *site) clusterctl() *exec.Cmd {
	return s.shell.Command(s.t, "clusterctl", "move", "-n", s.namespace, "--kubeconfig", s.source.Kubeconfig, s.toTarget())
}

// playCAPM3 does what CAPM3 v1.14 does to a host with block-move once its Cluster is paused.
func (s *site) playCAPM3() {
	paused := slices.ContainsFunc(s.objects, func(o *unstructured.Unstructured) bool {
		if o.GetKind() != "Cluster" {
			return false
		}
		now := s.on(s.source, o)
		return now != nil && strings.Contains(string(field(s.t, now, "spec", "paused")), "true")
	})
	for _, o := range s.objects {
		if _, blocks := o.GetAnnotations()[pivot.BlockMoveAnnotation]; !blocks || !paused {
			continue
		}
		now := s.on(s.source, o)
		if now == nil {
			continue
		}
		annotations := now.GetAnnotations()
		if _, blocks := annotations[pivot.BlockMoveAnnotation]; !blocks {
			continue
		}
		edits := map[string]*string{pivot.BlockMoveAnnotation: nil}
		if _, already := annotations[pivot.PausedAnnotation]; !already {
			unstructured.RemoveNestedField(now.Object, "status", "hardware")
			edits[pivot.PausedAnnotation], edits[pivot.StatusAnnotation] = new("metal3.io/capm3"), new(string(field(s.t, now, "status")))
		}
		encoded, err := json.Marshal(edits)
		must(s.t, err)
		// A host that stays may be collected at any moment.
		_, err = s.source.Resource(s.t, o.GetAPIVersion(), o.GetKind(), s.namespace).
			Patch(s.t.Context(), o.GetName(), types.MergePatchType, []byte(`{"metadata":{"annotations":`+string(encoded)+`}}`), metav1.PatchOptions{})
		mustUnlessGone(s.t, err)
	}
}

func field(t testing.TB, o *unstructured.Unstructured, path ...string) json.RawMessage {
	t.Helper()
	value, _, err := unstructured.NestedFieldNoCopy(o.Object, path...)
	must(t, err)
	encoded, err := json.Marshal(value)
	must(t, err)
	return encoded
}

// whereabouts is where an object is once a move and the source's collector are done.
type whereabouts struct{ OnTarget, OnSource bool }

// moveAsChecked runs --check, then clusterctl, and compares them object for object. The collector must be running.
func (s *site) moveAsChecked() []pivot.Verdict {
	s.t.Helper()
	checked := s.report(anyCode, "--check")
	verdicts := map[types.UID]pivot.Verdict{}
	for _, v := range checked.Objects {
		verdicts[v.Object.UID] = v
	}
	s.move()
	s.source.Settle(s.t)
	for _, o := range s.objects {
		v, listed := verdicts[o.GetUID()]
		if o.GetKind() == "Provider" {
			continue // the target has one of its own
		}
		if v.Unknown || !listed && o.GetNamespace() == s.namespace {
			s.t.Errorf("no verdict on %s %s: %+v", o.GetKind(), o.GetName(), v)
		}
		original := s.on(s.source, o)
		got := whereabouts{OnTarget: s.on(s.target, o) != nil, OnSource: original != nil && original.GetDeletionTimestamp() == nil}
		// The collector waits for a finalizer that no operator is here to take off.
		if got.OnSource && v.Deleted && s.belowTerminating(original) {
			got.OnSource = false
		}
		if want := (whereabouts{OnTarget: v.Moves, OnSource: v.Copied || !v.Moves && !v.Deleted}); got != want {
			s.t.Errorf("%s %s: clusterctl left %+v; --check said %+v", o.GetKind(), o.GetName(), got, v)
		}
	}
	return checked.Objects
}

func (s *site) belowTerminating(o *unstructured.Unstructured) bool {
	return slices.ContainsFunc(o.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
		if ref.Kind != "BareMetalHost" {
			return false
		}
		owner := s.source.Get(s.t, ref.APIVersion, ref.Kind, o.GetNamespace(), ref.Name)
		return owner != nil && owner.GetDeletionTimestamp() != nil
	})
}

// samples are ours, and those that UPSTREAM_SAMPLES has. Those need the real CRDs.
func samples(t testing.TB) []sample {
	t.Helper()
	all := ownSamples()
	if testcluster.UpstreamSamples() == "" || testcluster.UpstreamCRDs() == "" {
		return all
	}
	paths, err := filepath.Glob(testcluster.UpstreamSamples("pivot", "*.yaml"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no pivot samples under UPSTREAM_SAMPLES: %v", err)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		must(t, err)
		in := sample{name: filepath.Base(path), manifests: string(data), crdLabels: map[string][]string{}}
		for line := range strings.Lines(in.manifests) {
			if rest, found := strings.CutPrefix(line, "# label-crd:"); found {
				words := strings.Fields(strings.ReplaceAll(rest, "=", ""))
				in.crdLabels[words[0]] = words[1:]
			}
		}
		all = append(all, in)
	}
	return all
}
