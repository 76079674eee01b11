package declared_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/declared"
	. "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/engine"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

func parse(t testing.TB, content string) *declared.Rules {
	t.Helper()
	rules, err := declared.Parse(declared.File{Name: "rules.yaml", Content: []byte(content)})
	if err != nil {
		t.Fatal(err)
	}
	return rules
}

// TestExamples runs those of the built-in rule sets, and of testdata/format.yaml, which uses what they do not.
func TestExamples(t *testing.T) {
	content, err := os.ReadFile("testdata/format.yaml")
	if err != nil {
		t.Fatal(err)
	}
	rules := parse(t, string(content))
	for _, set := range declared.InForce(rules) {
		for _, result := range engine.RunExamples(set, rules) {
			for _, failure := range result.Failures {
				t.Errorf("%s, line %d: %s", result.File, result.Line, failure)
			}
		}
	}
}

func TestAWrongExampleFails(t *testing.T) {
	const rule = `
name: widgets
rules:
- kind: Widget.example.com
  deletes: [{kind: Secret, name: login}]
  destroys: [{what: database, message: gone}]
examples:
- name: wrong
  objects:
  - {apiVersion: example.com/v1, kind: Widget, metadata: {name: a, namespace: shop%s}}
  - {apiVersion: v1, kind: Secret, metadata: {name: login, namespace: shop}}
  delete: [Widget/a]
  expect: {%s}`
	const right = "deleted: [Secret/login], destroys: [database]"
	for _, c := range []struct{ metadata, expect, want string }{
		{"", "destroys: [database]", "Secret/login is deleted, and should be kept"},
		{"", "deleted: [Secret/login, Secret/typo], destroys: [database]", "Secret/typo is kept, and should be deleted"},
		{"", "deleted: [Secret/login]", "destroys is [database], and should be []"},
		{"", right + ", says: [dropped]", "does not say 'dropped'"},
		{"", right + ", incomplete: true", "has no gap"},
		{", finalizers: [example.com/other]", right, "has a gap: the controller behind finalizer example.com/other"},
		{", ownerReferences: [{kind: Pod, name: b}]", right, "not among the objects"},
	} {
		rules := parse(t, fmt.Sprintf(rule, c.metadata, c.expect))
		if got := engine.RunExamples(declared.InForce(rules)[0], rules)[0].Failures; len(got) != 1 || !strings.Contains(got[0], c.want) {
			t.Errorf("%s: got %q, want %q", c.expect, got, c.want)
		}
	}
}

func TestABadRuleGetsItsLine(t *testing.T) {
	const widget, secret = "name: a\nrules:\n- kind: Widget.example.com\n", "name: a\nrules:\n- kind: Secret\n"
	for content, want := range map[string]string{
		"# nothing\n":                          "it holds no rules",
		strings.Repeat("#", 1<<20+1):           "at most 1 MiB",
		"rules: [{kind: Secret}]":              "line 1: the name of the rule set is missing",
		"name: a":                              "line 1: a has no rules",
		"name: a\nrules:\n-\n":                 "line 1: a list at or after this line has an empty entry",
		widget + "---\n" + widget:              "line 5: rules.yaml has a rule set named a too",
		widget + "versions: '>=1.0.0'":         "line 4: to tell the operator's version",
		widget + "versions: latest":            "line 4: versions must be like",
		widget + "operator: {selectors: ['']}": "line 4: \"\" is not a label selector",
		widget + "  finalizer: x":              `line 4: unknown field "finalizer"; here there can be kind, finalizers,`,
		widget + "  finalizers: x":             "line 4: expected a list here",
		widget + "  kind: Secret":              `line 4: mapping key "kind" already defined`,
		widget + "  when: a ? b : c":           "line 4: mapping values are not allowed in this context; check the indentation, and quote",
		widget + "  when: objet.spec.a":        "line 4: undeclared reference to 'objet'",
		widget + "  when: 1 + 1":               "line 4: it must be true or false",
		widget + "  when: candidate.kind == 1": "line 4: candidate has a meaning only in where",
		widget + "  when: operator.env.A == 1": "line 4: to read the operator's settings",
		widget + "  note: ${object.kind":       "line 4: ${ has no closing }",
		// YAML would drop the ! and so turn the condition round.
		widget + "  when: !has(object.spec.a)":                                                                "line 4: ",
		widget + "  when: !has(object.spec.a) && true":                                                        "line 4: ",
		widget + "  when: !object.spec.keep":                                                                  "line 4: YAML takes a leading ! for a tag",
		widget + "  when: ! object.spec.keep":                                                                 "line 4: YAML takes a leading ! for a tag",
		widget + "  deletes: [{kind: Secret}]":                                                                "line 4: say which objects are meant",
		widget + "  deletes: [{kind: secrets, name: a}]":                                                      `line 4: "secrets" is not a kind`,
		widget + "  deletes: [{kind: StatefulSet, name: a}]":                                                  `line 4: "StatefulSet" is not a kind`,
		widget + "  deletes: [{kind: apps/v1/StatefulSet, name: a}]":                                          "is not a kind",
		widget + "  deletes: [{kind: Secret, name: a, waits: true}]":                                          "line 4: waits needs the rule's finalizers",
		widget + "  deletes: [{kind: Secret, nam: a}]":                                                        `line 4: unknown field "nam"; here there can be when, kind, ref`,
		widget + "  destroys: [{what: all, message: a}]":                                                      `line 4: "all" is not one of: disk,`,
		widget + "  variables: [{name: a, expression: b}, {name: b}]":                                         "line 4: undeclared reference to 'b'",
		"name: a\nrules:\n- kind: '*'":                                                                        "line 3: a rule for any kind picks its objects by their finalizers",
		secret + "  note: ${object.data.password}":                                                            "line 4: of a Secret, a rule can read only",
		secret + "  when: has(object.stringData.password)":                                                    "line 4: of a Secret",
		secret + "  note: ${object['data']['password']}":                                                      "line 4: of a Secret",
		secret + "  note: ${object['da' + 'ta'].password}":                                                    "line 4: of a Secret",
		secret + "  note: ${[object][0].data.password}":                                                       "line 4: of a Secret",
		secret + "  note: ${object.metadata.annotations.copy}":                                                "line 4: of a Secret",
		secret + "  deletes: [{ref: data}]":                                                                   "line 4: of a Secret",
		widget + "  deletes: [{kind: Secret, fields: {data.a: b}}]":                                           "line 4: of a Secret",
		widget + "  deletes: [{kind: Secret, where: candidate.data.a == 1}]":                                  "line 4: of a Secret",
		widget + "  deletes: [{kind: '${1}', where: candidate.data.a == 1}]":                                  "line 4: of an object whose kind is not written out",
		widget + "  variables: [{name: s, find: {kind: Secret, name: a}}]\n  note: ${s.data.a}":               "line 5: of a Secret",
		widget + "  deletes: [{kind: Pod, fields: {.spec.nodeName: a}}]":                                      "is not a path",
		widget + "  deletes: [{kind: Pod, fields: {'spec.volumes[0].name': a}}]":                              "is not a path",
		widget + "  deletes: [{kind: Pod, fields: {candidate.spec.nodeName: a}}]":                             "is not a path",
		widget + "  deletes: [{kind: Secret, name: '${object.metadata.name}-*'}]":                             "line 4: nothing is called",
		widget + "  deletes: [{kind: Secret, name: object.metadata.name}]":                                    "line 4: nothing is called",
		widget + "  deletes: [{kind: Secret, labels: {app: '{{ .metadata.name }}'}}]":                         "line 4: nothing is called",
		widget + "  note: ${object.spec}":                                                                     "line 4: name the field that is needed",
		widget + "  note: ${object.metadata.annotations}":                                                     "line 4: name the annotation",
		widget + "  note: ${object.metadata.annotations['kubectl.kubernetes.io/last-applied-configuration']}": "line 4: that annotation holds a copy",
	} {
		_, err := declared.Parse(declared.File{Name: "rules.yaml", Content: []byte(content)})
		if err == nil || !strings.HasPrefix(err.Error(), "rules.yaml: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200s\ngot %v, want %s", content, err, want)
		}
	}
}

func TestAMisspeltKindIsRefused(t *testing.T) {
	b := Cluster(t)
	b.Add("example.com/v1 Widget shop/a")
	for kind, refused := range map[string]bool{
		"Widget.example.com": false, "Gadget.example.com": false, "widgets.example.com": true, "widget.example.com": true, "Widget.v1.example.com": true,
	} {
		err := parse(t, "name: a\nrules:\n- kind: "+kind).Check(b.Inventory)
		if (err != nil) != refused || refused && !strings.HasSuffix(err.Error(), "line 3: there is no kind "+kind+"; write Widget.example.com") {
			t.Errorf("%s: %v", kind, err)
		}
	}
}

func TestATargetIsFoundOrIsAGap(t *testing.T) {
	const found = "deleted: [Gadget/b]"
	for _, c := range []struct{ target, spec, expect string }{
		{"ref: spec.ref", "{ref: {group: example.com, kind: Gadget, name: b}}", found},
		{"ref: spec.ref", "{}", ""},
		{"ref: spec.ref", "{ref: {name: b}}", "incomplete: true"},
		{"ref: spec.ref", "{ref: [{apiGroup: example.com, kind: Gadget, name: b}]}", "incomplete: true"},
		{"kind: Gadget.example.com, fields: {metadata.annotations.example.com/widget: a}", "{}", found},
	} {
		rules := parse(t, fmt.Sprintf(`
name: widgets
rules: [{kind: Widget.example.com, deletes: [{%s}]}]
examples:
- name: one
  objects:
  - {apiVersion: example.com/v1, kind: Widget, metadata: {name: a, namespace: shop}, spec: %s}
  - {apiVersion: example.com/v1, kind: Gadget, metadata: {name: b, namespace: shop, annotations: {example.com/widget: a}}}
  delete: [Widget/a]
  expect: {%s}`, c.target, c.spec, c.expect))
		if failures := engine.RunExamples(declared.InForce(rules)[0], rules)[0].Failures; len(failures) > 0 {
			t.Errorf("%+v: %q", c, failures)
		}
	}
}

func TestOnlyNamedFieldsAreKept(t *testing.T) {
	rules := parse(t, "name: a\nrules:\n- kind: Widget.example.com\n  when: has(object.spec.login) && object.spec.db.name != object.spec.?other.orValue('')")
	b := Cluster(t, rules.Needs()...)
	widget := b.Add("example.com/v1 Widget shop/a", Body("spec: {login: {password: hunter2}, db: {name: orders, password: hunter2}}"))
	const want = `{"/spec/db/name":"orders","/spec/other":null,"?/spec/login":true}`
	if all := widget.Details.All(); len(all) != 1 || string(all[0].Value.JSON()) != want {
		t.Errorf("got %s, want %s", all, want)
	}
}

func TestWhatASnapshotLacksIsAGapAndAPossibleLoss(t *testing.T) {
	const rule = "name: a\nrules:\n- kind: Widget.example.com\n  finalizers: [example.com/a]\n  when: object.spec.%s\n  destroys: [{what: database, message: gone}]"
	for name, needs := range map[string][]inventory.Need{"no rules": nil, "other rules": parse(t, fmt.Sprintf(rule, "old")).Needs()} {
		b := Cluster(t, needs...)
		widget := b.Add("example.com/v1 Widget shop/a", Finalizers("example.com/a"), Body("spec: {old: false, drop: false}"))
		b.Rules = parse(t, fmt.Sprintf(rule, "drop"))
		impact := predict.New(b.Inventory).Impact(predict.Scenario{Deletes: []graph.Delete{{Object: widget}}})
		unread := slices.ContainsFunc(impact.Gaps, func(gap inventory.Gap) bool { return gap.Reason == inventory.NotCollected })
		if len(impact.Outside) != 1 || !impact.Outside[0].Uncertain || !unread {
			t.Errorf("taken with %s: outside %v, gaps %v", name, impact.Outside, impact.Gaps)
		}
	}
}

func TestEvidenceDecidesWhetherAGapCloses(t *testing.T) {
	const rule = "name: a\n%s\noperator: {selectors: [app=a], image: a}\nrules:\n- {kind: Widget.example.com, finalizers: [example.com/a], destroys: [{what: database, message: gone}]}"
	const versions = "versions: '>=1.2.0 <2.0.0'"
	for _, c := range []struct{ header, image, doubt string }{
		{"", "other", ""},
		{"evidence: read", "a:1.2.0", "read from the operator's source"},
		{versions, "registry.example.com:5000/team/a:v1.2.3-ubi9@sha256:00", ""},
		{versions, "a:2.0.0", "the operator's is 2.0.0"},
		{versions, "a:latest", "the operator's is latest"},
		{versions, "a@sha256:00", "not in its image's name"},
		{versions, "other:1.2.0", "no Deployment has the labels app=a and the image a"},
	} {
		b := Cluster(t, predict.SnapshotNeeds...)
		b.Rules = parse(t, fmt.Sprintf(rule, c.header))
		b.Add("apps/v1 Deployment ops/a", Label("app", "a"), Body("spec: {template: {spec: {containers: [{image: '"+c.image+"'}]}}}"))
		widget := b.Add("example.com/v1 Widget shop/a", Finalizers("example.com/a"))
		impact := predict.New(b.Inventory).Impact(predict.Scenario{Deletes: []graph.Delete{{Object: widget}}})
		if closed := len(impact.Gaps) == 0; closed != (c.doubt == "") || !strings.Contains(impact.Rules[0].Doubt, c.doubt) || len(impact.Outside) != 1 {
			t.Errorf("%s, %s: gaps %v, rules %v, outside %v", c.header, c.image, impact.Gaps, impact.Rules, impact.Outside)
		}
	}
}

func TestTheUsersRuleSetReplacesOnlyABuiltInRuleSet(t *testing.T) {
	b := Cluster(t, predict.SnapshotNeeds...)
	b.Rules = parse(t, "name: peer-pods\nrules: [{kind: PeerPod.confidentialcontainers.org, finalizers: [peer.pod/finalizer]}]\n---\n"+
		"name: persistentvolume-binder\nrules: [{kind: Widget.example.com}]")
	pod := b.Add("confidentialcontainers.org/v1alpha1 PeerPod shop/a", Finalizers("peer.pod/finalizer"))
	volume := b.Add("v1 PersistentVolume disk", Body("spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: data}}"))
	claim := b.Add("v1 PersistentVolumeClaim shop/data", Body("spec: {volumeName: disk}"))
	impact := predict.New(b.Inventory).Impact(predict.Scenario{Deletes: []graph.Delete{{Object: pod}, {Object: claim}}})
	if len(impact.Gaps) > 0 || len(impact.Outside) != 1 || impact.Outside[0].Object != volume.Ref() {
		t.Errorf("gaps %v, outside %v", impact.Gaps, impact.Outside)
	}
}

func TestTakingTheFinalizerOffSparesWhatTheOperatorDeletes(t *testing.T) {
	b := Cluster(t, predict.SnapshotNeeds...)
	host := b.Add("metal3.io/v1alpha1 BareMetalHost site/a", Terminating("baremetalhost.metal3.io"), Body("status: {provisioning: {state: provisioned}}"))
	impact := predict.New(b.Inventory).Impact(predict.Scenario{RemovedFinalizers: map[*inventory.Object][]string{host: host.Finalizers}})
	if len(impact.Outside) > 0 {
		t.Errorf("outside %v", impact.Outside)
	}
}

func TestASkeletonIsValidAndClosesNoGap(t *testing.T) {
	b := Cluster(t)
	widget := b.Add("example.com/v1 Widget shop/a", Finalizers("example.com/a", "b"))
	rules := parse(t, declared.Skeleton(widget.Ref(), widget.Finalizers))
	if failures := engine.RunExamples(declared.InForce(rules)[0], rules)[0].Failures; len(failures) > 0 {
		t.Error(failures)
	}
	b.Rules = rules
	if gaps := predict.New(b.Inventory).Impact(predict.Scenario{Deletes: []graph.Delete{{Object: widget}}}).Gaps; len(gaps) != 2 {
		t.Errorf("gaps %v", gaps)
	}
}
