package peerpodgc

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest/awstest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/peerpod"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

const (
	peerPodVersion   = "confidentialcontainers.org/v1alpha1"
	adaptorNamespace = "confidential-containers-system"
	// Unless a test says otherwise, the adaptor is older than the pods, and those than their VMs.
	old        = 3 * time.Hour
	day        = 24 * time.Hour
	podAge     = 10 * day
	installAge = 100 * day
)

var crdInstalled sync.Map

// fixture is a cluster whose adaptor uses a back end. The command covers every
// namespace, so tests take turns, and each leaves no Pod or PeerPod behind.
type fixture struct {
	*testing.T
	cluster    *testcluster.Cluster
	backend    cloudtest.Backend
	faults     *cloudtest.Faults
	namespace  string
	kubeconfig string
	stdin      string
	made       int
	ages       map[string]time.Duration
}

func newFixture(t *testing.T, backend cloudtest.Backend, faults *cloudtest.Faults) *fixture {
	awstest.Isolate(t)
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	t.Setenv("SSH_AUTH_SOCK", "")
	f := fixtureOn(t, testcluster.Shared(t), backend)
	f.faults = faults
	f.configure(backend.Config())
	return f
}

func onAWS(t *testing.T) *fixture {
	faults := &cloudtest.Faults{}
	return newFixture(t, awstest.Start(t, faults), faults)
}

func fixtureOn(t *testing.T, c *testcluster.Cluster, backend cloudtest.Backend) *fixture {
	if _, installed := crdInstalled.LoadOrStore(c, true); !installed {
		c.InstallCRDs(t, cmp.Or(testcluster.UpstreamCRDs("peer-pods"), "testdata/peerpod-crd.yaml"))
		c.Load(t, "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: kata-remote}, handler: kata-remote}")
	}
	f := &fixture{T: t, cluster: c, backend: backend, namespace: c.Namespace(t), kubeconfig: c.Kubeconfig, ages: map[string]time.Duration{}}
	pods, peerPods := c.Resource(t, "v1", "Pod", f.namespace), c.Resource(t, peerPodVersion, "PeerPod", f.namespace)
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		list, err := peerPods.List(ctx, metav1.ListOptions{})
		f.must(err)
		for _, peerPod := range list.Items {
			_, _ = peerPods.Patch(ctx, peerPod.GetName(), types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		}
		f.must(peerPods.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
		f.must(pods.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	})
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// configure replaces the adaptor's ConfigMap and Secrets.
func (f *fixture) configure(config cloud.Config) {
	settings, credentials := map[string]string{}, map[string][]byte{}
	for key, value := range config.Adaptor {
		if strings.Contains(key, "KEY") || strings.Contains(key, "SECRET") || strings.Contains(key, "CREDENTIALS") {
			credentials[key] = []byte(value)
		} else {
			settings[key] = value
		}
	}
	replace(f, "ConfigMap", peerpod.ConfigMapName, settings)
	replace(f, "Secret", "peer-pods-secret", credentials)
	replace(f, "Secret", "ssh-key-secret", config.SSH)
}

func replace[T string | []byte](f *fixture, kind, name string, data map[string]T) {
	_ = f.cluster.Resource(f, "v1", kind, adaptorNamespace).Delete(f.Context(), name, metav1.DeleteOptions{})
	if len(data) > 0 {
		encoded, err := json.Marshal(data)
		f.must(err)
		manifest := fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata: {namespace: %s, name: %s}\ndata: %s", kind, adaptorNamespace, name, encoded)
		f.backdate(f.cluster.Load(f, manifest)[0], installAge)
	}
}

func (f *fixture) clusterTag() map[string]string {
	return map[string]string{vm.ClusterTag: string(f.cluster.Get(f, "v1", "Namespace", "", "kube-system").GetUID())}
}

func (f *fixture) vm(pod string, age time.Duration, tags map[string]string) string {
	return f.vmLike(pod, age, cloudtest.VM{Tags: tags})
}

func (f *fixture) vmLike(pod string, age time.Duration, like cloudtest.VM) string {
	f.made++
	like.Name, like.Created = fmt.Sprintf("podvm-%s-%08x", pod, f.made), time.Now().Add(-age)
	id := f.backend.Create(like)
	f.ages[id] = age
	return id
}

func (f *fixture) pod(name string, phase corev1.PodPhase) *unstructured.Unstructured {
	return f.podOfClass(name, phase, "kata-remote")
}

func (f *fixture) podOfClass(name string, phase corev1.PodPhase, class string) *unstructured.Unstructured {
	return f.backdate(f.cluster.LoadIn(f, f.namespace, fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: %s}
spec: {runtimeClassName: %s, containers: [{name: app, image: app}]}
status: {phase: %s}`, name, cmp.Or(class, "null"), phase))[0], podAge)
}

// peerPod is as old as its VM.
func (f *fixture) peerPod(pod *unstructured.Unstructured, id string) *unstructured.Unstructured {
	return f.backdate(f.newPeerPod(pod, id), cmp.Or(f.ages[id], old))
}

func (f *fixture) newPeerPod(pod *unstructured.Unstructured, id string) *unstructured.Unstructured {
	f.made++
	return f.cluster.LoadIn(f, f.namespace, fmt.Sprintf(`
apiVersion: %s
kind: PeerPod
metadata:
  name: %s-resource-%d
  finalizers: [peer.pod/finalizer]
  ownerReferences: [{apiVersion: v1, kind: Pod, name: %[2]s, uid: %[4]s, controller: true, blockOwnerDeletion: true}]
spec: {cloudProvider: %s, instanceID: %q}`,
		peerPodVersion, pod.GetName(), f.made, pod.GetUID(), f.backend.Config().Adaptor["CLOUD_PROVIDER"], id))[0]
}

// orphan makes a PeerPod, and deletes its pod.
func (f *fixture) orphan(name, id string) *unstructured.Unstructured {
	pod := f.pod(name, corev1.PodRunning)
	peerPod := f.peerPod(pod, id)
	f.cluster.Delete(f, pod, metav1.DeletePropagationBackground)
	f.cluster.AwaitGone(f, pod)
	return peerPod
}

// leak makes a dangling VM.
func (f *fixture) leak(name string) (id string, peerPod *unstructured.Unstructured) {
	id = f.vm(name, old, nil)
	return id, f.orphan(name, id)
}

func isolated(shell *testcluster.Shell) *testcluster.Shell {
	for key, value := range awstest.Environment {
		shell.Env = append(shell.Env, key+"="+value)
	}
	return shell
}

// aimed adds the back end's address, where the adaptor has no setting for one.
func (f *fixture) aimed(args ...string) []string {
	if endpoint := f.backend.Config().Endpoint; endpoint != "" {
		return append([]string{"--endpoint", endpoint}, args...)
	}
	return args
}

// gc runs the command in this process.
func (f *fixture) gc(want cli.ExitCode, args ...string) testcluster.Result {
	f.Helper()
	streams, in, out, errOut := genericiooptions.NewTestIOStreams()
	in.WriteString(f.stdin)
	code := cli.Run(f.Context(), New, streams, f.aimed(append(args, "--kubeconfig", f.kubeconfig)...))
	if code != want {
		f.Fatalf("%v: exit code %d, want %d\n%s%s", args, code, want, out, errOut)
	}
	f.wantNoCredential(out.String() + errOut.String())
	return testcluster.Result{Stdout: out.String(), Stderr: errOut.String()}
}

func (f *fixture) wantNoCredential(output string) {
	f.Helper()
	for _, secret := range []string{awstest.AccessKey, awstest.SecretKey, "PRIVATE KEY"} {
		if strings.Contains(output, secret) {
			f.Errorf("%s is given away in:\n%s", secret, output)
		}
	}
}

func (f *fixture) report(want cli.ExitCode, args ...string) *document {
	f.Helper()
	var doc document
	f.must(json.Unmarshal([]byte(f.gc(want, append(args, "-o", "json")...).Stdout), &doc))
	return &doc
}

type verdicts = map[string]peerpod.Verdict

func (f *fixture) wantVerdicts(doc *document, want verdicts) {
	f.Helper()
	for id, verdict := range want {
		if !slices.ContainsFunc(doc.Instances, func(i instance) bool { return strings.EqualFold(i.ID, id) && i.Verdict == verdict }) {
			f.Errorf("%s is not %s", id, verdict)
		}
	}
	if f.Failed() || len(doc.Instances) != len(want) {
		f.Fatalf("want %d instances, got %+v", len(want), doc.Instances)
	}
}

func (f *fixture) wantGone(ids ...string) {
	f.Helper()
	for _, id := range ids {
		if left := f.backend.Left(id); len(left) > 0 {
			f.Fatalf("%v is left", left)
		}
	}
}

// keep returns a check that the VMs and their side resources are as they are now.
func (f *fixture) keep(ids ...string) func() {
	before := map[string][]string{}
	for _, id := range ids {
		before[id] = f.backend.Left(id)
	}
	return func() {
		f.Helper()
		for id, want := range before {
			if got := f.backend.Left(id); len(want) == 0 || !slices.Equal(got, want) {
				f.Fatalf("%s had %v, and now has %v", id, want, got)
			}
		}
	}
}

func (f *fixture) wantHeld(peerPods ...*unstructured.Unstructured) {
	f.Helper()
	for _, peerPod := range peerPods {
		if now := f.cluster.Current(f, peerPod); now == nil || !slices.Contains(now.GetFinalizers(), peerpod.Finalizer) {
			f.Fatalf("%s was released", peerPod.GetName())
		}
	}
}

func (f *fixture) wantSaid(output string, phrases ...string) {
	f.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(output, phrase) {
			f.Errorf("%q is not in:\n%s", phrase, output)
		}
	}
}
