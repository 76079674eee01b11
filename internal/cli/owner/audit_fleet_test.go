package owner_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/faultproxy"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
)

// fleetShell has a kubeconfig with those contexts, and no current one.
func fleetShell(t *testing.T, contexts map[string]testcluster.Access) *testcluster.Shell {
	merged := clientcmdapi.NewConfig()
	for name, access := range contexts {
		own := clientcmd.GetConfigFromFileOrDie(access.Kubeconfig)
		current := own.Contexts[own.CurrentContext]
		merged.Clusters[name], merged.AuthInfos[name] = own.Clusters[current.Cluster], own.AuthInfos[current.AuthInfo]
		merged.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name, Namespace: current.Namespace}
	}
	sh := testcluster.NewShell(t)
	path := filepath.Join(sh.Home, "fleet")
	if err := clientcmd.WriteToFile(*merged, path); err != nil {
		t.Fatal(err)
	}
	sh.Env = append(sh.Env, "KUBECONFIG="+path)
	return sh
}

func orphanOf(ownerKind, name string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, "+
		"ownerReferences: [{apiVersion: v1, kind: %s, name: gone, uid: gone-%[2]s}]}}\n", name, ownerKind)
}

// releasedByHelm sends the audit looking for release records, which are Secrets.
const releasedByHelm = `---
apiVersion: v1
kind: ConfigMap
metadata:
  name: released
  labels: {app.kubernetes.io/managed-by: Helm}
  annotations: {meta.helm.sh/release-name: web, meta.helm.sh/release-namespace: elsewhere}
`

// wantOutcomes compares a line for each finding and gap.
func wantOutcomes(t *testing.T, reports []*report.Report, want ...string) {
	t.Helper()
	var got []string
	for _, r := range reports {
		for _, f := range r.Findings {
			got = append(got, fmt.Sprintf("%s: %s %s accepted=%t", r.Cluster.Context, f.Check, f.Object.Name, f.Accepted != ""))
		}
		for _, gap := range r.Gaps {
			got = append(got, fmt.Sprintf("%s: %s %s", r.Cluster.Context, gap.Reason, gap.Resource))
		}
	}
	if diff := cmp.Diff(want, slices.Compact(got)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func fleetReports(t *testing.T, sh *testcluster.Shell, code int, args ...string) []*report.Report {
	t.Helper()
	var list report.List
	out := sh.Exits(t, code, "kubectl-owner", append([]string{"audit", "--settle=0", "-o=json"}, args...)...).Stdout
	if err := json.Unmarshal([]byte(out), &list); err != nil || list.Kind != "ReportList" {
		t.Fatalf("%v in:\n%s", err, out)
	}
	return list.Items
}

func TestFleetOfThree(t *testing.T) {
	eu, us, lab := testcluster.Shared(t), testcluster.New(t), testcluster.New(t)
	eu.StopCollector()
	lab.StopAPIServer()
	ns := eu.Namespace(t)
	sh := fleetShell(t, map[string]testcluster.Access{"aws/prod-eu": eu.In(t, ns), "prod-us": us.Access, "lab": lab.Access})

	reports := fleetReports(t, sh, 3, "--all-contexts")
	wantOutcomes(t, reports, "lab: unavailable *")
	if len(reports) != 3 || reports[0].Cluster.UID == reports[2].Cluster.UID || reports[1].Cluster.Server != lab.Config.Host {
		t.Fatalf("want a report from each server: %+v", reports)
	}

	eu.LoadIn(t, ns, orphanOf("Secret", "old"))
	out := sh.Exits(t, 1, "kubectl-owner", "audit", "--settle=0", "--all-contexts").Stdout
	for _, line := range []string{
		`CLUSTER +SEVERITY .*`, `aws/prod-eu +error +owner-missing .* ConfigMap/old`, ` +kubectl .* --context aws/prod-eu`,
		`aws/prod-eu: 1 error in .*`, `lab: Not audited: .*refused`, `prod-us: No findings in .*`, `1 error in 2 of 3 clusters\.`,
	} {
		if !regexp.MustCompile("(?m)^" + line + "$").MatchString(out) {
			t.Errorf("no line %q in:\n%s", line, out)
		}
	}

	const accepted = "aws/prod-eu: owner-missing old accepted=true"
	wantOutcomes(t, fleetReports(t, sh, 3, "--all-contexts", "--write-baseline=b.yaml"), accepted, "lab: unavailable *")
	wantOutcomes(t, fleetReports(t, sh, 0, "--contexts=*prod-*,prod-us", "--baseline=b.yaml"), accepted)
	us.LoadIn(t, "default", orphanOf("Secret", "new"))
	wantOutcomes(t, fleetReports(t, sh, 1, "--contexts=*prod-*", "--baseline=b.yaml"), accepted, "prod-us: owner-missing new accepted=false")
}

func TestTimeoutEndsWithWhatItHas(t *testing.T) {
	c := testcluster.Shared(t)
	c.StopCollector()
	ns := c.Namespace(t)
	c.LoadIn(t, ns, orphanOf("ConfigMap", "provable")+orphanOf("Secret", "hidden"))
	silent, slow := faultproxy.Start(t, c.Access), faultproxy.Start(t, c.Access)
	silent.Inject(func(faultproxy.Request) faultproxy.Fault { return faultproxy.Hang })
	slow.Inject(func(r faultproxy.Request) faultproxy.Fault {
		if r.Resource == "secrets" {
			return faultproxy.Hang
		}
		return nil
	})
	sh := fleetShell(t, map[string]testcluster.Access{"a-silent": silent.Access, "b-slow": slow.Access})

	wantOutcomes(t, fleetReports(t, sh, 1, "-n", ns, "--all-contexts", "--timeout=16s"),
		"a-silent: timeout *", "b-slow: owner-missing provable accepted=false", "b-slow: timeout secrets")
	wantOutcomes(t, []*report.Report{new(auditReport(t, sh, 3, "--context=a-silent", "--timeout=100ms"))}, "a-silent: timeout *")
}

func TestExcludedResourcesAreNeverRequested(t *testing.T) {
	c := testcluster.Shared(t)
	c.StopCollector()
	ns := c.Namespace(t)
	c.LoadIn(t, ns, orphanOf("ConfigMap", "provable")+orphanOf("Secret", "hidden"))
	proxy := faultproxy.Start(t, c.Access)
	r := auditReport(t, proxy.Shell(t), 1, "-n", ns, "--settle=0", "--exclude-resources=secrets")
	wantOutcomes(t, []*report.Report{&r}, "testcluster: owner-missing provable accepted=false", "testcluster: excluded secrets")
	c.LoadIn(t, ns, releasedByHelm)
	auditReport(t, proxy.Shell(t), 1, "-n", ns, "--settle=0", "--exclude-resources=secrets")
	wantNoRequestFor(t, proxy, "secrets")

	// What holds a deletion up is looked for after the lists, in a webhook's Service.
	hook := c.LoadIn(t, ns, `
{apiVersion: v1, kind: ConfigMap, metadata: {name: held, deletionTimestamp: "2020-01-01T00:00:00Z", finalizers: [example.com/hold]}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: `+ns+`}
webhooks:
- name: unused.example.com
  clientConfig: {service: {namespace: `+ns+`, name: gone}}
  rules: [{operations: [UPDATE], apiGroups: [unused.example.com], apiVersions: [v1], resources: [things]}]
  admissionReviewVersions: [v1]
  sideEffects: None
`).Get(t, "ValidatingWebhookConfiguration/"+ns)
	defer c.Delete(t, hook, metav1.DeletePropagationBackground)
	proxy = faultproxy.Start(t, c.Access)
	auditReport(t, proxy.Shell(t), 1, "-n", ns, "--settle=0", "--exclude-resources=services")
	wantNoRequestFor(t, proxy, "services")
}

func wantNoRequestFor(t *testing.T, proxy *faultproxy.Proxy, resource string) {
	t.Helper()
	for _, request := range proxy.Requests() {
		if request.Resource == resource {
			t.Errorf("requested %+v", request)
		}
	}
}
