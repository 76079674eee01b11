package graph_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	. "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// webhook adds one that intercepts updates of Secrets, with YAML that overrides or adds fields.
func webhook(b *Builder, fields string) {
	b.Serve("v1", "Service", true)
	if !strings.Contains(fields, "rules:") {
		fields += `, rules: [{operations: [UPDATE], apiGroups: [""], apiVersions: ["*"], resources: [secrets]}]`
	}
	b.Add("admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration guard",
		Body(`webhooks: [{name: guard.example.com, clientConfig: {service: {namespace: ops, name: guard}}`+fields+`}]`))
}

func TestBlockage(t *testing.T) {
	held := func(b *Builder) *inventory.Object { return b.Add("v1 Secret s/held", Terminating("a/b")) }
	withWebhook := func(fields string) func(*Builder) *inventory.Object {
		return func(b *Builder) *inventory.Object {
			b.Add("v1 Namespace s", Label("tier", "prod"))
			webhook(b, fields)
			return held(b)
		}
	}
	const finalizer, dead = "finalizer held a/b", "dead-webhook held guard.example.com"
	for name, c := range map[string]struct {
		build   func(*Builder) *inventory.Object
		forever bool
		causes  []string
	}{
		"a finalizer": {held, false, []string{finalizer}},
		"a finalizer two levels down": {func(b *Builder) *inventory.Object {
			top := b.Add("v1 Secret s/top", Terminating(foreground))
			Own(b.Add("v1 Secret s/middle", Terminating(foreground), OwnedBy(top, Blocking)), held(b), Blocking)
			b.Add("v1 Secret s/loose", Terminating("c/d"), OwnedBy(top))
			return top
		}, false, []string{finalizer}},
		"a dependent with another reference that cannot be resolved": {func(b *Builder) *inventory.Object {
			top := b.Add("v1 Secret s/top", Terminating(foreground))
			b.Add("v1 Secret s/leak", OwnedBy(top, Blocking), OwnedBy(b.Unlisted("gone.example.com/v1 Thing s/x")))
			return top
		}, true, []string{"blocking-dependent leak Thing s/x"}},
		"a cycle below": {func(b *Builder) *inventory.Object {
			top := b.Add("v1 Secret s/top", Terminating(foreground))
			x := b.Add("v1 Secret s/x", Terminating(foreground), OwnedBy(top, Blocking))
			Own(b.Add("v1 Secret s/y", Terminating(foreground), OwnedBy(x, Blocking)), x, Blocking)
			return top
		}, true, []string{"cycle x "}},
		"a namespace's contents and its own finalizer": {func(b *Builder) *inventory.Object {
			held(b)
			return b.Add("v1 Namespace s", Terminating(), Body("spec: {finalizers: [kubernetes, x/y]}"))
		}, false, []string{finalizer, "namespace-finalizer s x/y"}},
		"a namespace's Pod, and not what waits its turn": {func(b *Builder) *inventory.Object {
			b.Add("v1 Secret s/later", Finalizers("a/b"))
			b.Add("v1 Pod s/web", Terminating(), Body("{metadata: {deletionGracePeriodSeconds: 30}, spec: {nodeName: n1}}"))
			return b.Add("v1 Namespace s", Terminating())
		}, false, []string{"kubelet web n1"}},
		"a namespace that was not read": {func(b *Builder) *inventory.Object {
			b.Namespace = "other"
			return b.Add("v1 Namespace s", Terminating(), Body("status: {conditions: [{type: NamespaceContentRemaining, status: 'True', message: left}]}"))
		}, false, []string{"namespace-condition s left"}},
		"a CRD's objects": {func(b *Builder) *inventory.Object {
			b.Add("example.com/v1 Thing s/held", Terminating("a/b"))
			return b.Add("apiextensions.k8s.io/v1 CustomResourceDefinition things.example.com", Terminating("customresourcecleanup.apiextensions.k8s.io"))
		}, false, []string{finalizer}},
		"an APIService that may come back": {func(b *Builder) *inventory.Object {
			b.Add("v1 Service ops/metrics")
			b.Add("apiregistration.k8s.io/v1 APIService v1.m.io",
				Body("{spec: {service: {namespace: ops, name: metrics}}, status: {conditions: [{type: Available, status: 'False'}]}}"))
			return b.Add("v1 Namespace s", Terminating())
		}, false, []string{"dead-apiservice s v1.m.io"}},
		"a conversion webhook": {func(b *Builder) *inventory.Object {
			b.Serve("v1", "Service", true)
			b.Serve("example.com/v1", "Thing", true)
			b.AddGaps(inventory.Gap{Resource: "things.example.com", Reason: inventory.Unavailable})
			b.Add("apiextensions.k8s.io/v1 CustomResourceDefinition things.example.com",
				Body("spec: {conversion: {webhook: {clientConfig: {service: {namespace: ops, name: convert}}}}}"))
			return b.Add("v1 Namespace s", Terminating())
		}, true, []string{"dead-conversion-webhook s things.example.com"}},
		"a claim in use": {func(b *Builder) *inventory.Object {
			b.Add("v1 Pod s/db", Body("spec: {nodeName: n1, volumes: [{persistentVolumeClaim: {claimName: data}}]}"))
			return b.Add("v1 PersistentVolumeClaim s/data", Terminating("kubernetes.io/pvc-protection"))
		}, false, []string{"in-use db "}},
		"a webhook whose Service is gone":  {withWebhook(""), true, []string{dead, finalizer}},
		"a webhook for this namespace":     {withWebhook(", namespaceSelector: {matchLabels: {tier: prod}}"), true, []string{dead, finalizer}},
		"a webhook with a match condition": {withWebhook(", matchConditions: [{name: x}]"), false, []string{dead, finalizer}},
		"a webhook that fails open":        {withWebhook(", failurePolicy: Ignore"), false, []string{finalizer}},
		"a webhook for other namespaces":   {withWebhook(", namespaceSelector: {matchLabels: {tier: dev}}"), false, []string{finalizer}},
		"a webhook for other objects":      {withWebhook(", objectSelector: {matchLabels: {a: b}}"), false, []string{finalizer}},
		"a webhook for creation": {
			withWebhook(`, rules: [{operations: [CREATE], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"]}]`), false, []string{finalizer},
		},
		"a webhook with no Pod behind it": {func(b *Builder) *inventory.Object {
			b.Add("v1 Service ops/guard")
			b.Add("discovery.k8s.io/v1 EndpointSlice ops/guard-1", Label("kubernetes.io/service-name", "guard"), Body("endpoints: [{conditions: {ready: false}}]"))
			return withWebhook("")(b)
		}, false, []string{dead, finalizer}},
		"a webhook that keeps the collector from its own finalizer": {func(b *Builder) *inventory.Object {
			webhook(b, "")
			return b.Add("v1 Secret s/held", Terminating(foreground))
		}, true, []string{dead}},
		"a webhook that refuses the namespace controller's deletes": {func(b *Builder) *inventory.Object {
			webhook(b, `, rules: [{operations: [DELETE], apiGroups: [""], apiVersions: [v1], resources: [secrets]}]`)
			b.Add("v1 Secret s/held")
			return b.Add("v1 Namespace s", Terminating())
		}, true, []string{dead}},
	} {
		b := Cluster(t, slices.Concat(graph.Needs, []inventory.Need{graph.EndpointsDetail.Need})...)
		o := c.build(b)
		p := graph.New(b.Inventory).Predict(graph.Scenario{})
		blockage := p.Blockage(o)
		var got []string
		for _, cause := range blockage.Causes {
			got = append(got, fmt.Sprint(cause.Kind, " ", cause.Object.Name, " ", cause.Name))
			if !strings.Contains(cause.String(), cause.Name) || !strings.HasPrefix(cause.Remedies()[0].Command, "kubectl ") {
				t.Errorf("%s: %q, with the remedies %v", name, cause, cause.Remedies())
			}
		}
		if diff := cmp.Diff(c.causes, got); diff != "" || blockage.Forever != c.forever {
			t.Errorf("%s: for ever is %t (%s)\n%s", name, blockage.Forever, p.Reason(o), diff)
		}
	}
}

func TestADependentAffectsTheOwnersThatItBlocks(t *testing.T) {
	b := Cluster(t)
	top := b.Add("v1 Secret s/top", Terminating(foreground))
	middle := b.Add("v1 Secret s/middle", Terminating(foreground), OwnedBy(top, Blocking))
	leak := b.Add("v1 Secret s/leak", OwnedBy(middle, Blocking, As("v2", "Secret")))
	if got := names(graph.New(b.Inventory).Predict(graph.Scenario{}).Affects(leak)); got != "middle top" {
		t.Errorf("affects %s", got)
	}
}
