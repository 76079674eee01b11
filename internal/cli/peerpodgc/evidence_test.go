package peerpodgc

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest/awstest"
	"github.com/kubectl-owner/kubectl-owner/internal/peerpod"
	"github.com/kubectl-owner/kubectl-owner/internal/vm"
)

// set changes one of the adaptor's settings, as kubectl patch would.
func (f *fixture) set(key, value string) {
	_, err := f.cluster.Resource(f, "v1", "ConfigMap", adaptorNamespace).Patch(f.Context(), peerpod.ConfigMapName, types.MergePatchType,
		fmt.Appendf(nil, `{"data":{%q:%q}}`, key, value), metav1.PatchOptions{FieldManager: "kubectl-patch"})
	f.must(err)
}

// install makes objects in the adaptor's namespace, as old as its ConfigMap, for the length of the test.
func (f *fixture) install(manifests string) {
	for _, object := range f.cluster.LoadIn(f, adaptorNamespace, manifests) {
		f.backdate(object, installAge)
		resource := f.cluster.Resource(f, object.GetAPIVersion(), object.GetKind(), adaptorNamespace)
		f.Cleanup(func() {
			f.must(resource.Delete(context.WithoutCancel(f.Context()), object.GetName(), metav1.DeleteOptions{}))
		})
	}
}

const adaptorDaemonSet = `
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: caa}
spec:
  selector: {matchLabels: {app: caa}}
  template:
    metadata: {labels: {app: caa}}
    spec:
      serviceAccountName: adaptor
      containers: [{name: caa, image: caa, envFrom: [{configMapRef: {name: peer-pods-cm}}]}]
`

// The copies are made by the real kubectl. The originals are then removed, as they would be in another cluster.
func TestCopiesMadeWithKubectlProveNothing(t *testing.T) {
	for verb, age := range map[string]time.Duration{"apply": time.Second, "apply --server-side": 2 * day, "create": 2 * day} {
		t.Run(verb, func(t *testing.T) {
			f := onAWS(t)
			id := f.vm("web-0", age, nil)
			pod := f.pod("web-0", corev1.PodRunning)
			f.peerPod(pod, id)
			shell, file := f.cluster.Shell(t, "kubectl"), filepath.Join(t.TempDir(), "copy.yaml")
			saved := shell.Exits(t, 0, "kubectl", "get", "pods,peerpods", "-n", f.namespace, "-o", "yaml").Stdout
			if verb == "apply --server-side" { // it takes these for preconditions
				saved = regexp.MustCompile(`(?m)^    (uid|resourceVersion): .*\n`).ReplaceAllString(saved, "")
			}
			f.must(os.WriteFile(file, []byte(saved), 0o600))
			deleteAll(t, f.cluster, "Pod")
			deleteAll(t, f.cluster, "PeerPod")
			shell.Exits(t, 0, "kubectl", append(strings.Fields(verb), "-f", file)...)
			deleteAll(t, f.cluster, "Pod")

			spared := f.keep(id)
			doc := f.report(cli.ExitClean, "--yes", "--min-age=0")
			f.wantVerdicts(doc, verdicts{id: peerpod.Unknown})
			f.wantSaid(doc.Instances[0].Reason, "so it is a copy")
			spared()
		})
	}
}

func TestADataDiskAttachedAfterThePlanSavesItsVM(t *testing.T) {
	f := onAWS(t)
	id, peerPod := f.leak("web")
	f.faults.Set(nil)
	doc := f.report(cli.ExitFindings, "--dry-run=client")
	if disks := doc.Instances[0].Disks; len(disks) != 1 || disks[0].Role != vm.BootDisk || disks[0].GiB != 30 {
		t.Errorf("the plan has the disks %+v", disks)
	}
	toPlan, spared := f.faults.Count(cloudtest.Read), f.keep(id)
	f.faults.Set(func(op cloudtest.Op, n int) cloudtest.Fault {
		if op == cloudtest.Read && n == toPlan+1 {
			f.backend.AttachDisk(id, cloudtest.DataDisk{GiB: 500, DeletedWithVM: true})
		}
		return cloudtest.None
	})
	f.wantSaid(f.gc(cli.ExitFailed, "--yes").Stdout, "(500 GiB) would be deleted with the VM")
	spared()
	f.wantHeld(peerPod)
}

func TestANamesakeStandsApartFromAPileUp(t *testing.T) {
	f := onAWS(t)
	f.set("AWS_SUBNET_ID", "subnet-ours")
	var pile []string
	for n := range 12 {
		pile = append(pile, f.vmLike("web-0", old-time.Duration(n)*5*time.Minute, cloudtest.VM{Subnet: "subnet-ours", Image: "ami-1"}))
	}
	otherSubnet := f.vmLike("web-0", old, cloudtest.VM{Subnet: "subnet-theirs", Image: "ami-2", Tags: map[string]string{"team": "red"}})
	otherTime := f.vmLike("web-0", 9*day, cloudtest.VM{Subnet: "subnet-ours", Image: "ami-1"})
	evidence := []string{
		"12 VMs named after web-0, " + pile[0] + " to " + pile[11] + ": subnet subnet-ours (as this cluster's), image ami-1; launched about every 5m",
		otherSubnet + ": subnet subnet-theirs (NOT this cluster's subnet-ours), image ami-2, tags team=red; launched on its own",
		otherTime + ": subnet subnet-ours (as this cluster's), image ami-1; launched on its own, 9d ago",
	}
	untouched, spared := f.keep(pile...), f.keep(otherSubnet, otherTime)
	f.wantSaid(f.gc(cli.ExitFindings, "--check").Stdout, otherSubnet, otherTime, "… and 10 more")
	listed := f.gc(cli.ExitFindings, "--pod", "web-0", "-o", "name")
	f.wantSaid(listed.Stderr, evidence...)

	f.stdin = listed.Stdout
	f.wantSaid(f.gc(cli.ExitFindings, "--pod", "web-0", "--instances-from", "-", "--yes").Stderr, append(evidence, "add --allow-unclaimed")...)
	untouched()
	f.stdin = strings.Join(pile, "\n")
	f.gc(cli.ExitClean, "--pod", "web-0", "--instances-from", "-", "--yes", "--allow-unclaimed")
	f.wantGone(pile...)
	spared()
}

func TestAChangeOfRegionLosesNoRecord(t *testing.T) {
	f := onAWS(t)
	f.install(adaptorDaemonSet)
	id, peerPod := f.leak("web")
	absent := f.orphan("absent", f.backend.UnusedID())
	f.set("PODVM_AMI_ID", "ami-2")
	f.wantVerdicts(f.report(cli.ExitFindings, "--check"), verdicts{id: peerpod.Dangling, f.backend.UnusedID(): peerpod.Gone})

	f.set("AWS_REGION", "us-east-2")
	f.wantSaid(f.gc(cli.ExitIncomplete, "--yes").Stdout, "AWS_REGION may have changed after the VM was made", "look there with --region")
	f.wantHeld(peerPod, absent)
	f.gc(cli.ExitIncomplete, "--yes", "--region", awstest.Region)
	f.wantGone(id)
	f.cluster.AwaitGone(t, peerPod)

	f.wantSaid(f.gc(cli.ExitFindings, "--yes", "--instance", f.backend.UnusedID()).Stderr, "the only record of 1 VM", "add --allow-unclaimed")
	f.wantHeld(absent)
	f.gc(cli.ExitClean, "--yes", "--instance", f.backend.UnusedID(), "--allow-unclaimed")
	f.cluster.AwaitGone(t, absent)
}

func TestAnOrdinaryPodKeepsNoVM(t *testing.T) {
	f := onAWS(t)
	f.podOfClass("web", corev1.PodRunning, "")
	tagged, bare := f.vm("web", day, f.clusterTag()), f.vm("web", 30*day, nil)
	f.wantVerdicts(f.report(cli.ExitFindings, "--check"), verdicts{tagged: peerpod.Dangling, bare: peerpod.Unclaimed})
}

func TestTheRoleOfTheAdaptorsServiceAccountNamesItsAccount(t *testing.T) {
	for account, want := range map[string]peerpod.Verdict{awstest.Account: peerpod.Gone, "999999999999": peerpod.Unknown} {
		t.Run(account, func(t *testing.T) {
			f := onAWS(t)
			f.configure(cloud.Config{Adaptor: map[string]string{"CLOUD_PROVIDER": "aws", "AWS_REGION": awstest.Region}})
			f.install(adaptorDaemonSet + fmt.Sprintf(`---
apiVersion: v1
kind: ServiceAccount
metadata: {name: adaptor, annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::%s:role/caa"}}`, account))
			f.orphan("web", f.backend.UnusedID())
			code := map[peerpod.Verdict]cli.ExitCode{peerpod.Gone: cli.ExitFindings, peerpod.Unknown: cli.ExitIncomplete}[want]
			doc := f.report(code, "--check", "--endpoint", f.backend.Config().Adaptor["AWS_ENDPOINT_URL"])
			f.wantVerdicts(doc, verdicts{f.backend.UnusedID(): want})
		})
	}
}

func TestVMsThatCallForNothingAreFolded(t *testing.T) {
	f := onAWS(t)
	for n := range 8 {
		name := fmt.Sprint("web-", n)
		f.peerPod(f.pod(name, corev1.PodRunning), f.vm(name, old, nil))
		f.vm(name, old, map[string]string{vm.ClusterTag: "another"})
	}
	f.wantSaid(f.gc(cli.ExitClean, "--check").Stdout, "… and 6 more in-use;", "… and 6 more foreign;")
	if wide := f.gc(cli.ExitClean, "--check", "-o", "wide").Stdout; strings.Count(wide, "podvm-web-") != 16 {
		t.Errorf("-o wide does not list them all:\n%s", wide)
	}
}

func TestTheOfferedTagCanBePasted(t *testing.T) {
	f := onAWS(t)
	shell := f.cluster.Shell(t, "kubectl")
	for _, c := range []struct {
		tags, check string
		code        cli.ExitCode
	}{
		{"team=blue", peerpod.CheckTagUnset, cli.ExitClean},
		{vm.ClusterTag + "=another, team=blue", peerpod.CheckTagWrong, cli.ExitFindings},
	} {
		f.set("TAGS", c.tags)
		f.wantSaid(f.gc(c.code, "--check").Stdout, c.check, "kubectl patch configmap")
		doc := f.report(c.code, "--check")
		shell.Exits(t, 0, "/bin/sh", "-c", doc.Findings[slices.Index(checks(doc), c.check)].Remedy)
		configMap := f.cluster.Get(t, "v1", "ConfigMap", adaptorNamespace, peerpod.ConfigMapName)
		got, _, _ := unstructured.NestedString(configMap.Object, "data", "TAGS")
		if left := checks(f.report(cli.ExitClean, "--check")); got != "team=blue,"+vm.ClusterTag+"="+f.clusterTag()[vm.ClusterTag] || len(left) != 1 {
			t.Errorf("TAGS is now %q, and the findings are %v", got, left)
		}
	}
}

func TestHelpNamesTheExperimentalProviders(t *testing.T) {
	f := onAWS(t)
	help := strings.Join(strings.Fields(f.gc(cli.ExitClean, "--help").Stdout), " ")
	f.wantSaid(help, "experimental", "fakes: alibabacloud, azure, gcp, ibmcloud, ibmcloud-powervs.")
}
