package peerpodgc

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/cloud"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/cloudtest/awstest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/peerpod"
)

// afterPlanning runs act while the command waits for its second listing of VMs.
func (f *fixture) afterPlanning(act func()) {
	f.faults.Set(nil)
	f.gc(cli.ExitFindings, "--check")
	toPlan := f.faults.Count(cloudtest.Read)
	var once sync.Once
	f.faults.Set(func(op cloudtest.Op, n int) cloudtest.Fault {
		if op == cloudtest.Read && n > toPlan {
			once.Do(act)
		}
		return cloudtest.None
	})
}

func TestAPodThatAppearsAfterThePlanSavesItsVM(t *testing.T) {
	f := onAWS(t)
	tagged, named := f.vm("tagged", old, f.clusterTag()), f.vm("named", old, nil)
	leaked, peerPod := f.leak("leaked")
	doomed, _ := f.leak("doomed")
	spared := f.keep(tagged, named, leaked)
	f.afterPlanning(func() {
		f.pod("tagged", corev1.PodPending)
		f.pod("named", corev1.PodPending)
		f.peerPod(f.pod("leaked", corev1.PodRunning), leaked)
	})
	f.wantSaid(f.gc(cli.ExitFindings, "--yes", "--instance", named, "--allow-unclaimed").Stdout, "its verdict is now in-use")
	spared()
	f.wantHeld(peerPod)
	f.wantGone(doomed)
}

func TestAVMThatAppearsAfterThePlanKeepsItsPeerPod(t *testing.T) {
	f := onAWS(t)
	peerPod := f.orphan("web", "i-00000000000000001")
	f.afterPlanning(func() { f.backend.Create(cloudtest.VM{Name: "podvm-web-0a1b2c3d"}) })
	f.wantSaid(f.gc(cli.ExitFindings, "--yes").Stdout, "exists after all")
	f.wantHeld(peerPod)
}

func TestAPeerPodIsHeldUntilItsVMIsGone(t *testing.T) {
	f := onAWS(t)
	id, peerPod := f.leak("web")
	f.faults.Set(cloudtest.From(1, cloudtest.Write, cloudtest.Deny))
	f.wantSaid(f.gc(cli.ExitFailed, "--yes").Stdout, "access denied")
	f.wantHeld(peerPod)

	f.faults.Set(cloudtest.From(2, cloudtest.Write, cloudtest.Fail))
	f.gc(cli.ExitFailed, "--yes")
	f.wantHeld(peerPod)

	f.faults.Set(nil)
	f.gc(cli.ExitClean, "--yes")
	f.wantGone(id)
	f.cluster.AwaitGone(t, peerPod)
	f.must(filepath.WalkDir(os.Getenv("XDG_STATE_HOME"), func(path string, _ fs.DirEntry, err error) error {
		journal, _ := os.ReadFile(path)
		f.wantNoCredential(string(journal))
		return err
	}))
}

func TestNotFoundInTheWrongPlaceProvesNothing(t *testing.T) {
	f := onAWS(t)
	id, peerPod := f.leak("web")
	f.wantVerdicts(f.report(cli.ExitIncomplete, "--yes", "--region", "us-east-2"), verdicts{id: peerpod.Unknown})
	f.wantHeld(peerPod)
}

func TestTagHasAQuestionOfItsOwn(t *testing.T) {
	f := onAWS(t)
	blue := f.vm("a", old, map[string]string{"team": "blue,green"})
	matched, spared := f.keep(blue), f.keep(f.vm("b", old, map[string]string{"team": "red"}))
	f.wantSaid(f.gc(cli.ExitFindings, "--yes", "--tag", "team=blue,green").Stderr, "add --allow-unclaimed")
	matched()
	f.gc(cli.ExitClean, "--yes", "--tag", "team=blue,green", "--allow-unclaimed")
	f.wantGone(blue)
	spared()
}

func TestNamingVMs(t *testing.T) {
	f := onAWS(t)
	a, b, live := f.vm("a", old, nil), f.vm("b", old, nil), f.vm("live", old, nil)
	node := f.backend.Create(cloudtest.VM{Name: "worker-1"})
	f.pod("live", corev1.PodRunning)
	untouched, spared := f.keep(a, b), f.keep(live, node)

	f.stdin = a + "\n\nweb\n"
	f.wantSaid(f.gc(cli.ExitFailed, "--yes", "--instances-from", "-").Stderr, `line 3: "web" is not the form of an instance ID`)
	f.wantSaid(f.gc(cli.ExitFailed, "--yes", "--instance", "podvm-a-00000001").Stderr, "its ID is "+a)
	f.wantSaid(f.gc(cli.ExitFailed, "--yes", "--instance", a+","+b, "--max-deletions=1").Stderr, "pass --max-deletions 2")
	f.wantSaid(f.gc(cli.ExitFindings, "--yes", "--instance", live).Stdout, "its verdict is in-use")
	f.wantSaid(f.gc(cli.ExitFindings, "--yes", "--instance", node).Stdout, "not a pod VM")
	untouched()

	f.stdin = "\ufeff# checked\r\n " + a + " \r\n\r\n" + b + " # twice\r\n" + b
	f.wantSaid(f.gc(cli.ExitFindings, "--yes", "--instances-from", "-").Stderr, "add --allow-unclaimed")
	f.wantSaid(f.gc(cli.ExitFindings, "--yes", "--instance", a).Stderr, "add --allow-unclaimed")
	untouched()
	f.gc(cli.ExitClean, "--yes", "--instances-from", "-", "--max-deletions=2", "--allow-unclaimed")
	f.wantGone(a, b)
	f.wantSaid(f.gc(cli.ExitClean, "--yes", "--instances-from", "-").Stderr, "Named, but not found")
	spared()
}

func TestAThousandVMsOfOnePod(t *testing.T) {
	f := onAWS(t)
	f.pod("loop", corev1.PodPending)
	for n := range 999 {
		f.vm("loop", old+time.Duration(n)*time.Minute, nil)
	}
	f.vm("other", old, nil)
	f.faults.Set(nil)
	doc := f.report(cli.ExitFindings, "--check")
	// The server's pages hold a tenth of what EC2's do.
	if calls := f.faults.Count(cloudtest.Read); len(doc.Instances) != 1000 || calls != 21 {
		t.Errorf("%d VMs took %d calls", len(doc.Instances), calls)
	}
	if got, want := checks(doc), []string{peerpod.CheckPileUp, peerpod.CheckControllerAbsent, peerpod.CheckUnclaimed, peerpod.CheckTagUnset}; !slices.Equal(got, want) {
		t.Errorf("found %v, want %v", got, want)
	}
	f.wantSaid(f.gc(cli.ExitFindings, "--check").Stdout, "… and 996 more like these, named after loop", "999 unclaimed (999 × m6a.large)", "--pod loop -o name")

	f.stdin = f.gc(cli.ExitFindings, "--pod", "loop", "-o", "name").Stdout
	f.wantSaid(f.gc(cli.ExitFailed, "--pod", "loop", "--instances-from", "-", "--yes").Stderr, "998 VMs, and --max-deletions is 50")
	if writes := f.faults.Count(cloudtest.Write); writes > 0 {
		t.Errorf("%d writes were made", writes)
	}
}

func TestTheWayOutOfAPileUpCanBePasted(t *testing.T) {
	f := onAWS(t)
	pile := []string{f.vm("loop", old, f.clusterTag())}
	for range peerpod.PileSize {
		pile = append(pile, f.vm("loop", old, nil))
	}
	spared := f.keep(f.vm("other", old, f.clusterTag()))
	doc := f.report(cli.ExitFindings, "--check")
	remedy := doc.Findings[slices.Index(checks(doc), peerpod.CheckPileUp)].Remedy
	shell := isolated(f.cluster.Shell(t, "kubectl", "kubectl-peerpod_gc"))
	untouched := f.keep(pile...)
	shell.Exits(t, 1, "/bin/sh", "-c", remedy+" --yes")
	untouched()
	shell.Exits(t, 0, "/bin/sh", "-c", remedy+" --yes --allow-unclaimed")
	f.wantGone(pile...)
	spared()
}

func checks(doc *document) (names []string) {
	for _, f := range doc.Findings {
		names = append(names, f.Check)
	}
	return names
}

func TestOtherClusters(t *testing.T) {
	f := onAWS(t)
	other := fixtureOn(t, testcluster.New(t), f.backend)
	config, err := clientcmd.LoadFromFile(f.kubeconfig)
	f.must(err)
	theirs, err := clientcmd.LoadFromFile(other.kubeconfig)
	f.must(err)
	context := theirs.Contexts[testcluster.ContextName]
	config.Clusters["other"], config.AuthInfos["other"] = theirs.Clusters[context.Cluster], theirs.AuthInfos[context.AuthInfo]
	context.Cluster, context.AuthInfo, config.Contexts["other"] = "other", "other", context
	f.kubeconfig = filepath.Join(t.TempDir(), "config")
	f.must(clientcmd.WriteToFile(*config, f.kubeconfig))

	shared, _ := f.leak("shared")
	other.peerPod(other.pod("shared", corev1.PodRunning), shared)
	bare := f.vm("bare", old, nil)
	other.pod("bare", corev1.PodRunning)
	leaked, _ := f.leak("leaked")
	spared, untouched := f.keep(shared, bare), f.keep(leaked)

	doc := f.report(cli.ExitIncomplete, "--yes", "--also-context", "other", "--also-context", "misspelt")
	f.wantVerdicts(doc, verdicts{shared: peerpod.InUse, bare: peerpod.InUse, leaked: peerpod.Unknown})
	untouched()
	f.gc(cli.ExitFindings, "--yes", "--also-context", "other", "--instance", bare)
	f.wantGone(leaked)
	spared()
}

func rule(group, resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}
}

// The full set of rights is the one in docs/peer-pods.md.
func TestLeastRights(t *testing.T) {
	f := onAWS(t)
	id, peerPod := f.leak("web")
	job := f.vm("job", old, f.clusterTag())
	f.pod("job", corev1.PodFailed)
	system := rule("", "namespaces", "get")
	system.ResourceNames = []string{"kube-system"}
	adaptor := testcluster.Grant{Namespace: adaptorNamespace, Rules: []rbacv1.PolicyRule{rule("", "configmaps", "get"), rule("", "secrets", "get"), rule("", "serviceaccounts", "get"), rule("apps", "daemonsets", "list")}}
	rules := []rbacv1.PolicyRule{system, rule("apps", "deployments", "list"), rule(peerpod.PeerPodKind.Group, "peerpods", "get", "list", "patch", "delete")}
	pods := rule("", "pods", "get", "list")

	untouched := f.keep(id, job)
	f.kubeconfig = f.cluster.User(t, adaptor, testcluster.Grant{Rules: rules}, testcluster.Grant{Namespace: f.namespace, Rules: []rbacv1.PolicyRule{pods}}).Kubeconfig
	f.wantVerdicts(f.report(cli.ExitIncomplete, "--yes"), verdicts{id: peerpod.Unknown, job: peerpod.Unknown})
	untouched()

	absent := f.orphan("absent", f.backend.UnusedID())
	f.kubeconfig = f.cluster.User(t, adaptor, testcluster.Grant{Rules: append(rules, pods)}).Kubeconfig
	f.gc(cli.ExitClean, "--yes")
	f.wantGone(id, job)
	f.cluster.AwaitGone(t, peerPod, absent)
}

func TestWithoutTheCloud(t *testing.T) {
	f := onAWS(t)
	id, peerPod := f.leak("web")
	f.faults.Set(cloudtest.From(1, cloudtest.Read, cloudtest.Deny))
	doc := f.report(cli.ExitIncomplete, "--check")
	f.wantVerdicts(doc, verdicts{id: peerpod.Unknown})
	if len(doc.Gaps) != 1 || doc.Gaps[0].Reason != inventory.Forbidden || !slices.Contains(checks(doc), peerpod.CheckStuck) {
		t.Errorf("got the gaps %+v and the findings %v", doc.Gaps, checks(doc))
	}
	f.wantSaid(f.gc(cli.ExitIncomplete, "--yes").Stdout, "Nothing can be changed until")
	f.wantHeld(peerPod)

	f.configure(cloud.Config{Adaptor: map[string]string{"CLOUD_PROVIDER": "byom"}})
	f.wantSaid(f.gc(cli.ExitIncomplete, "--yes").Stdout, `the provider is "byom"`)
}

func TestTheUsersCredentials(t *testing.T) {
	f := onAWS(t)
	id, _ := f.leak("web")
	url := f.backend.Config().Adaptor["AWS_ENDPOINT_URL"]
	f.wantSaid(f.gc(cli.ExitIncomplete, "--check", "--adaptor-secret=").Stdout, url, "pass it as --endpoint")
	if reads := f.faults.Count(cloudtest.Read); reads > 0 {
		t.Errorf("%d requests went where the ConfigMap said", reads)
	}
	f.configure(cloud.Config{})
	result := f.gc(cli.ExitClean, "--yes", "--endpoint", url, "--region", awstest.Region)
	f.wantSaid(result.Stderr, "aws account "+awstest.Account+", region "+awstest.Region, "with your credentials")
	f.wantGone(id)
}

func TestController(t *testing.T) {
	f := onAWS(t)
	f.wantSaid(f.gc(cli.ExitFindings, "--check", "--fail-on", string(finding.Warning)).Stdout, "is not deployed", "resourceCtrl.enabled=true")
	for ready, want := range [][]string{{peerpod.CheckControllerNotReady, peerpod.CheckTagUnset}, {peerpod.CheckTagUnset}} {
		deployment := f.cluster.LoadIn(t, f.namespace, fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: ctrl, labels: {app.kubernetes.io/part-of: peerpodctrl}}
spec:
  selector: {matchLabels: {app: ctrl}}
  template: {metadata: {labels: {app: ctrl}}, spec: {containers: [{name: app, image: app}]}}
status: {replicas: 1, readyReplicas: %d}`, ready))[0]
		if got := checks(f.report(cli.ExitClean, "--check")); !slices.Equal(got, want) {
			t.Errorf("with %d ready: found %v, want %v", ready, got, want)
		}
		f.cluster.Delete(t, deployment, metav1.DeletePropagationBackground)
	}
}

func TestBadUsage(t *testing.T) {
	f := onAWS(t)
	for args, want := range map[string]string{
		"web":                           "name a VM with --instance",
		"--min-age=-1m":                 "cannot be negative",
		"--max-deletions=-1":            "cannot be negative",
		"--timeout=0":                   "more than 0",
		"--check --yes":                 "cannot go with --yes",
		"--tag team":                    "not KEY=VALUE",
		"--tag a=1 --tag a=2":           "two values",
		"--allow-unclaimed":             "needs --tag",
		"--provider byom":               "use one of alibabacloud, aws",
		"--pod=":                        "a pod's name alone",
		"--also-context=":               "needs the name",
		"--instances-from no-such-file": "no-such-file",
		"--yes -n " + f.namespace:       "does not narrow the run",
	} {
		f.wantSaid(f.gc(cli.ExitFailed, strings.Fields(args)...).Stderr, want)
	}
}

func TestNoOtherPluginLinksACloud(t *testing.T) {
	mains, _ := filepath.Glob(testcluster.RepoPath(t, "cmd", "*"))
	for _, main := range mains {
		imports, err := exec.CommandContext(t.Context(), "go", "list", "-deps", main).Output()
		if err != nil {
			t.Fatal(err)
		}
		links := strings.Contains(string(imports), "/internal/cloud") || strings.Contains(string(imports), "github.com/aws/")
		if links != (filepath.Base(main) == "kubectl-peerpod_gc") {
			t.Errorf("%s links a cloud: %t", main, links)
		}
	}
}
