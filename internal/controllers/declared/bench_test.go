package declared_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/declared"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
)

// benchDump has 100,000 objects. That many in a hundred are of kinds whose fields the built-in rules read, and one in a hundred of those is terminating.
func benchDump(ruledPercent int) string {
	const (
		pod = `"apiVersion":"v1","kind":"Pod","spec":{"nodeName":"node-1","containers":[{"name":"app","image":"example.com/web:1.2.3","args":["--port=8080"]}]},` +
			`"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True","lastTransitionTime":"2026-01-02T03:04:05Z"}]}`
		machine = `"apiVersion":"cluster.x-k8s.io/v1beta2","kind":"Machine","spec":{"clusterName":"edge","bootstrap":{"dataSecretName":"bootstrap"},` +
			`"infrastructureRef":{"apiGroup":"infrastructure.example.com","kind":"Server","name":"a"}},"status":{"phase":"Running","nodeRef":{"name":"node-1"}}`
		bucket = `"apiVersion":"s3.aws.upbound.io/v1beta1","kind":"Bucket","spec":{"deletionPolicy":"Delete","managementPolicies":["*"],"forProvider":{"region":"eu-west-1"}},` +
			`"status":{"conditions":[{"type":"Ready","status":"True","lastTransitionTime":"2026-01-02T03:04:05Z"}]}`
		metadata = `"metadata":{"name":"object-%d","namespace":"team-%d","uid":"6f1c2a9e-4b7d-4c31-9a55-%012[1]d","creationTimestamp":"2026-01-02T03:04:05Z",%[3]s` +
			`"labels":{"app":"web"},"managedFields":[{"manager":"kubelet","operation":"Update","fieldsV1":{"f:spec":{"f:containers":{".":{},"f:image":{}}}}}]}`
	)
	items := make([]string, 100_000)
	for i := range items {
		body, more := pod, ""
		if i%100 < ruledPercent {
			if body, more = machine, `"finalizers":["machine.cluster.x-k8s.io"],`; i%2 == 0 {
				body, more = bucket, `"finalizers":["finalizer.managedresource.crossplane.io"],`
			}
			if i/100%100 == 0 {
				more += `"deletionTimestamp":"2026-01-02T03:04:05Z",`
			}
		}
		items[i] = "{" + body + "," + fmt.Sprintf(metadata, i, i/500, more) + "}"
	}
	return `{"apiVersion":"v1","kind":"List","items":[` + strings.Join(items, ",") + "]}"
}

// BenchmarkAudit reads a dump and audits it, with the built-in rules and with each replaced by one that concerns nothing.
// A dump is the worst case: of a cluster, an audit fetches only the objects that are being deleted.
func BenchmarkAudit(b *testing.B) {
	var blanks []string
	for _, set := range declared.InForce(nil) {
		blanks = append(blanks, "{name: "+set.About().Name+", rules: [{kind: Unused.example.com}]}")
	}
	needs, none := audit.Options{}.Needs(), parse(b, strings.Join(blanks, "\n---\n"))
	fewer := slices.DeleteFunc(slices.Clone(needs), func(n inventory.Need) bool { return strings.HasPrefix(n.Name, "rule-") })
	if len(fewer) == len(needs) {
		b.Fatal("an audit reads nothing for the rules")
	}
	for _, percent := range []int{0, 4} {
		input := benchDump(percent)
		run := func(name string, needs []inventory.Need, rules inventory.Rules) {
			b.Run(fmt.Sprintf("ruled=%d%%/rules=%s", percent, name), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					inv, _, err := dump.Read([]string{"-"}, dump.Options{Stdin: strings.NewReader(input), Needs: needs, Complete: true})
					if err != nil {
						b.Fatal(err)
					}
					inv.Rules = rules
					audit.Run(predict.New(inv), audit.Options{})
				}
			})
		}
		run("off", fewer, none)
		run("on", needs, nil)
	}
}
