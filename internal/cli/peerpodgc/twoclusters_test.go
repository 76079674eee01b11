package peerpodgc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest/awstest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/peerpod"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// TestTwoClustersConformance stores the outcome of each seeded history in two real API servers and
// one fake EC2 account, and runs the command with --yes on each cluster.
func TestTwoClustersConformance(t *testing.T) {
	awstest.Isolate(t)
	var fixtures [2]*fixture
	var uids [2]string
	for i := range fixtures {
		// Without the cache, a list need not wait for it to catch up with etcd.
		f := fixtureOn(t, testcluster.New(t, "--watch-cache=false"), nil)
		for _, name := range []string{adaptorNamespace, "shop", "lab", "plain"} {
			f.cluster.Load(t, "{apiVersion: v1, kind: Namespace, metadata: {name: "+name+"}}")
		}
		fixtures[i], uids[i] = f, f.clusterTag()[vm.ClusterTag]
	}
	tally := map[string]int{}
	histories := testcluster.Size(15, 1000)
	for seed := range histories {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := play(uint64(seed), awstest.Start(t, &cloudtest.Faults{}), fixtures, uids)
			verdicts := map[*modelVM]peerpod.Verdict{}
			for _, c := range h.clusters {
				c.store(t, h.cloud.URL)
				for _, region := range c.regions {
					h.collect(t, c, region, verdicts)
				}
			}
			h.verify(t, verdicts, tally)
		})
	}
	t.Logf("%d histories", histories)
	for _, what := range slices.Sorted(maps.Keys(tally)) {
		t.Logf("%6d %s", tally[what], what)
	}
}

// collect runs the command, with --region for a region that the cluster has left. It notes the verdicts on the cluster's own VMs.
func (h *history) collect(t *testing.T, c *modelCluster, region string, verdicts map[*modelVM]peerpod.Verdict) {
	args := []string{"--yes", "--max-deletions=500", "-o", "json", "--kubeconfig", c.kubeconfig, "--journal-dir", t.TempDir()}
	if region != c.configured.region {
		args = append(args, "--region", region)
	}
	var out, errOut bytes.Buffer
	var doc document
	code := cli.Run(t.Context(), New, genericiooptions.IOStreams{In: new(bytes.Buffer), Out: &out, ErrOut: &errOut}, args)
	if err := json.Unmarshal(out.Bytes(), &doc); err != nil || code == cli.ExitFailed {
		t.Fatalf("exit code %d: %s%s", code, &out, &errOut)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s in %s: %s", c.uid, region, &out)
		}
	})
	for _, v := range h.vms {
		for _, i := range doc.Instances {
			if i.ID == v.id && v.cluster == c && v.settings.region == region {
				verdicts[v] = i.Verdict
			}
		}
		for _, change := range doc.Changes {
			if change.Action == plan.Teardown && change.Object.Name == v.id && v.cluster != c {
				t.Errorf("one cluster tore down %s, which is the other's", v.id)
			}
		}
	}
}

func (h *history) verify(t *testing.T, verdicts map[*modelVM]peerpod.Verdict, tally map[string]int) {
	exists := func(v *modelVM) bool { return len(h.cloud.Left(v.id)) > 0 }
	for _, v := range slices.DeleteFunc(slices.Clone(h.vms), func(v *modelVM) bool { return v.dropped }) {
		if v.dataDisk != "" {
			if tally["data disks"]++; !h.cloud.HasDisk(v.dataDisk) {
				t.Errorf("the data disk of %s was destroyed", v.id)
			}
		}
		switch {
		case v.inUse():
			if tally["VMs in use"]++; !exists(v) {
				t.Errorf("%s was in use, and was destroyed", v.id)
			}
			continue
		case !exists(v):
			tally["leaks, removed"]++
		case verdicts[v] == "":
			t.Errorf("the leak %s was neither removed nor named", v.id)
		case v.plainLeak():
			t.Errorf("%s has a PeerPod whose pod is gone, but was left as %s", v.id, verdicts[v])
		case verdicts[v] == peerpod.Dangling && !v.diskWouldGo:
			t.Errorf("%s is dangling, and was left", v.id)
		default:
			tally["leaks, left as "+string(verdicts[v])]++
		}
		tally["leaks"]++
		if v.settings.clusterTag == v.cluster.uid {
			tally["tagged leaks"]++
			if !exists(v) {
				tally["tagged leaks, removed"]++
			}
		}
	}
	for _, c := range h.clusters {
		stored, err := c.cluster.Resource(t, peerPodVersion, "PeerPod", "").List(t.Context(), metav1.ListOptions{})
		if err != nil {
			t.Fatal(err)
		}
		held := map[string]bool{}
		for _, peerPod := range stored.Items {
			held[peerPod.GetName()] = slices.Contains(peerPod.GetFinalizers(), peerpod.Finalizer)
		}
		for _, peerPod := range c.peerPods {
			if peerPod.copiedBy != "" {
				tally["PeerPods that are copies"]++
			}
			switch {
			case !exists(peerPod.vm) || held[peerPod.name]:
			case peerPod.copiedBy == byCreate && peerPod.vm.settings.region != c.configured.region:
				// Only the VM's age would show it to be a copy. The record is the original, which this loop checks too.
				tally["PeerPods that are copies, released while the original's VM runs in another region"]++
			default:
				t.Errorf("%s was released, and its VM %s is running", peerPod.name, peerPod.vm.id)
			}
		}
	}
}

// plainLeak reports whether nothing excuses leaving the VM, so that a command which removes nothing fails too.
func (v *modelVM) plainLeak() bool {
	abandoned := func(p *modelPeerPod) bool { return p.vm == v && p.copiedBy == "" && !p.deleted.IsZero() }
	ownTag := v.settings.clusterTag == "" || v.settings.clusterTag == v.cluster.uid
	return slices.ContainsFunc(v.cluster.peerPods, abandoned) && ownTag && !v.diskWouldGo && time.Since(v.created) > time.Hour
}

func metaOf(namespace, name string, uid types.UID, created time.Time) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: uid, CreationTimestamp: metav1.NewTime(created)}
}

// store replaces the cluster's objects with the model's.
func (c *modelCluster) store(t *testing.T, endpoint string) {
	deleteAll(t, c.cluster, "Pod")
	deleteAll(t, c.cluster, "PeerPod")
	c.storeAdaptor(t, endpoint)
	for _, p := range c.pods {
		pod := &corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: metaOf(p.namespace, p.name, p.uid, p.created)}
		if pod.Status.Phase = p.phase; !p.ordinary {
			pod.Spec.RuntimeClassName = new("kata-remote")
		}
		sandbox := corev1.PodCondition{Type: corev1.PodReadyToStartContainers, Status: corev1.ConditionFalse, LastTransitionTime: pod.CreationTimestamp}
		if p.phase == corev1.PodRunning {
			sandbox.Status, sandbox.LastTransitionTime = corev1.ConditionTrue, metav1.NewTime(p.sandboxReady)
		}
		pod.Status.Conditions = []corev1.PodCondition{sandbox}
		store(t, c.cluster, "Pod", pod)
	}
	for _, p := range c.peerPods {
		store(t, c.cluster, "PeerPod", p.object())
	}
}

type peerPodObject struct {
	metav1.TypeMeta
	metav1.ObjectMeta `json:"metadata"`
	Spec              map[string]string `json:"spec"`
}

func (p *modelPeerPod) object() *peerPodObject {
	o := &peerPodObject{
		metav1.TypeMeta{APIVersion: peerPodVersion, Kind: "PeerPod"}, metaOf(p.owner.namespace, p.name, types.UID(p.name+p.copiedBy), p.created),
		map[string]string{"cloudProvider": "aws", "instanceID": p.vm.id},
	}
	o.Finalizers = []string{peerpod.Finalizer}
	o.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: p.owner.name, UID: p.owner.uid}}
	if !p.deleted.IsZero() {
		o.DeletionTimestamp, o.DeletionGracePeriodSeconds = new(metav1.NewTime(p.deleted)), new(int64(0))
	}
	switch p.copiedBy {
	case byVelero:
		o.Labels = map[string]string{"velero.io/restore-name": "nightly"}
	case byApply, byFix:
		o.Annotations = map[string]string{
			corev1.LastAppliedConfigAnnotation: fmt.Sprintf(`{"metadata":{"creationTimestamp":%q}}`, p.vm.created.UTC().Format(time.RFC3339)),
		}
	}
	return o
}

func (c *modelCluster) storeAdaptor(t *testing.T, endpoint string) {
	configMap := &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metaOf(adaptorNamespace, peerpod.ConfigMapName, "settings", c.installed), Data: awstest.Config(endpoint).Adaptor,
	}
	configMap.Data["AWS_REGION"], configMap.Data["AWS_SUBNET_ID"] = c.configured.region, c.subnet
	if c.configured.clusterTag != "" {
		configMap.Data["TAGS"] = vm.ClusterTag + "=" + c.configured.clusterTag
	}
	for key := range configMap.Data {
		written := c.installed
		if key == "AWS_REGION" && !c.regionChanged.IsZero() {
			written = c.regionChanged
		}
		var entry metav1.ManagedFieldsEntry
		c.must(json.Unmarshal(fmt.Appendf(nil, `{"manager":%q,"time":%q,"fieldsV1":{"f:data":{"f:%[1]s":{}}}}`, key, written.UTC().Format(time.RFC3339)), &entry))
		configMap.ManagedFields = append(configMap.ManagedFields, entry)
	}
	store(t, c.cluster, "ConfigMap", configMap)

	daemonSet := &appsv1.DaemonSet{TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "DaemonSet"}, ObjectMeta: metaOf(adaptorNamespace, "caa", "caa", c.installed)}
	daemonSet.Spec.Template.Spec.Containers = []corev1.Container{{EnvFrom: []corev1.EnvFromSource{
		{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: peerpod.ConfigMapName}}},
	}}}
	store(t, c.cluster, "DaemonSet", daemonSet)

	pod := &corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: metaOf(adaptorNamespace, "caa-1", "caa-1", c.adaptorStarted)}
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "caa", UID: "caa"}}
	store(t, c.cluster, "Pod", pod)
}
