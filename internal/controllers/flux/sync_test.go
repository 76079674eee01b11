package flux_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	. "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
)

func manifests(t *testing.T, documents ...string) (all []controller.Manifest) {
	t.Helper()
	for _, document := range documents {
		var head metav1.PartialObjectMetadata
		body, err := yaml.YAMLToJSON([]byte(document))
		if err != nil || yaml.Unmarshal(body, &head) != nil {
			t.Fatalf("%v in %s", err, document)
		}
		all = append(all, controller.Manifest{Object: inventory.NewObject(new(head.GroupVersionKind()), &head.ObjectMeta), Body: body})
	}
	return all
}

func appliedBy(name string, options ...Option) []Option {
	return append(options, Label(group+"/name", name), Label(group+"/namespace", "flux"))
}

func addKustomization(b *Builder, name, spec, entries string, options ...Option) *inventory.Object {
	return b.Add(group+"/v1 Kustomization flux/"+name, append(options, Finalizers("finalizers.fluxcd.io"),
		Body("{spec: {"+spec+"}, status: {inventory: {entries: ["+entries+"]}}}"))...)
}

func child(name, spec string) string {
	return "{apiVersion: " + group + "/v1, kind: Kustomization, metadata: {name: " + name + ", namespace: flux}, spec: {" + spec + "}}"
}

func claim(metadata, class string) string {
	return "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {" + metadata + "}, spec: {storageClassName: " + class + "}}"
}

// summary is "NAME=EVENTUALLY" for each object, "NAME:HAZARD" for each callout, and "gap" if there is any.
func summary(r *predict.Impact) string {
	var words []string
	for _, o := range r.Objects {
		words = append(words, fmt.Sprintf("%s=%s", o.Object.Name, o.Eventually))
	}
	for _, callout := range r.Callouts {
		words = append(words, fmt.Sprintf("%s:%s", callout.Object.Name, callout.Hazard))
	}
	if slices.Sort(words); len(r.Gaps) > 0 {
		words = append(words, "gap")
	}
	return strings.Join(words, " ")
}

// The parent lists the child, which lists a claim and a ConfigMap. The other lists nothing.
func TestWhatACommitPrunes(t *testing.T) {
	const (
		placed   = "name: data, namespace: shop"
		settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}}"
	)
	same := claim(placed, "fast")
	for name, c := range map[string]struct {
		spec                 string
		parent, child, other []string
		want                 string
	}{
		"unchanged":          {spec: "prune: true, force: true", parent: []string{child("child", "prune: true, force: true")}, child: []string{same, settings}},
		"dropped":            {spec: "prune: true", child: []string{settings}, want: "data=deleted"},
		"no pruning":         {child: []string{settings}, want: "data=kept"},
		"suspended":          {spec: "prune: true, suspend: true", child: []string{settings}, want: "data=unknown"},
		"pruning turned on":  {parent: []string{child("child", "prune: true")}, child: []string{settings}, want: "data=unknown"},
		"pruning turned off": {spec: "prune: true", parent: []string{child("child", "")}, child: []string{settings}, want: "data=unknown"},
		"targetNamespace":    {spec: "prune: true, targetNamespace: shop", child: []string{claim("name: data", "fast")}, want: "settings=deleted"},
		"forced":             {spec: "force: true", child: []string{claim(placed, "slow"), settings}, want: "data:replaced data=deleted"},
		"forced by a mark":   {child: []string{claim(placed+", annotations: {"+group+"/force: Enabled}", "slow"), settings}, want: "data:replaced data=deleted"},
		"applied only once":  {spec: "force: true", child: []string{claim(placed+", labels: {"+group+"/ssa: IfNotPresent}", "slow"), settings}},
		"refused":            {spec: "prune: true", child: []string{claim(placed, "slow")}, want: "settings=unknown"},
		"moved":              {spec: "prune: true", child: []string{settings}, other: []string{same}, want: "data:moved data=unknown"},
		"child dropped":      {spec: "prune: true", parent: []string{}, want: "child=deleted data=deleted settings=deleted"},
		"child dropped, and its claim too": {
			spec: "deletionPolicy: Delete", parent: []string{}, child: []string{settings}, want: "child=deleted data=unknown settings=deleted",
		},
		"moved out of a child": {spec: "prune: true", parent: []string{}, other: []string{same}, want: "child=deleted data:moved data=unknown settings=deleted"},
		"child renamed": {
			spec: "prune: true, path: ./a", parent: []string{child("child-2", "path: a/")},
			want: "child:renamed child=deleted data:moved data=unknown settings:moved settings=unknown",
		},
		"child moved, and told to delete": {
			spec: "deletionPolicy: Orphan", parent: []string{}, other: []string{child("child", "deletionPolicy: Delete")},
			want: "child:moved child=unknown data=unknown settings=unknown",
		},
		"child retargeted": {
			spec: "prune: true, targetNamespace: shop", parent: []string{child("child", "prune: true, targetNamespace: store")},
			want: "data:renamed data=deleted settings:renamed settings=deleted",
		},
		"child retargeted, with its manifests": {
			spec: "prune: true, targetNamespace: shop", parent: []string{child("child", "prune: true, targetNamespace: store")}, child: []string{same, settings},
			want: "data:renamed data=deleted settings:renamed settings=deleted",
		},
		"child resumed":                     {spec: "suspend: true", parent: []string{child("child", "")}, want: "gap"},
		"child resumed, with its manifests": {spec: "suspend: true", parent: []string{child("child", "")}, child: []string{same, settings}},
		"child still suspended":             {spec: "suspend: true", parent: []string{child("child", "suspend: true")}},
		"child's path changed":              {spec: "prune: true, path: a", parent: []string{child("child", "prune: true, path: b")}, want: "gap"},
		"variable in a name":                {spec: "prune: true", child: []string{same, strings.Replace(settings, "shop", "'${ns}'", 1)}, want: "settings:renamed settings=unknown gap"},
		"components":                        {spec: "prune: true, components: [extra]", child: []string{same}, want: "settings=unknown gap"},
		"child's patch added":               {spec: "prune: true", parent: []string{child("child", "prune: true, patches: [{patch: '$patch: delete'}]")}, want: "gap"},
		"child's harmless patch added":      {spec: "prune: true", parent: []string{child("child", "prune: true, patches: [{patch: 'image: b'}]")}},
		"child's values patched": {
			spec: "prune: true", parent: []string{child("child", "prune: true, patches: [{patch: 'path: /spec/values/a', target: {kind: HelmRelease}}]")}, want: "gap",
		},
		"child's timeouts patched": {
			spec: "prune: true", parent: []string{child("child", "prune: true, patches: [{patch: 'timeout: 9m', target: {kind: HelmRelease}}]")},
		},
		"child's variable changed, with no pruning": {
			spec: "postBuild: {substitute: {n: a}}", parent: []string{child("child", "postBuild: {substitute: {n: b}}")}, want: "gap",
		},
		"child's variable changed": {
			spec: "prune: true, postBuild: {substitute: {n: a}}", parent: []string{child("child", "prune: true, postBuild: {substitute: {n: b}}")}, want: "gap",
		},
		"variable in a forced field":            {spec: "force: true, postBuild: {substitute: {c: fast}}", child: []string{claim(placed, "'${c}'"), settings}, want: "gap"},
		"class dropped, with no managed fields": {spec: "force: true", child: []string{claim(placed, "null"), settings}, want: "gap"},
		"forced in another cluster":             {spec: "force: true, kubeConfig: {}", child: []string{same, settings}, want: "gap"},
		"unchanged in another cluster":          {spec: "prune: true, kubeConfig: {}", child: []string{same, settings}},
		"another cluster":                       {spec: "prune: true, kubeConfig: {}", child: []string{same}, want: "gap"},
	} {
		b := cluster(t)
		b.Add("v1 PersistentVolumeClaim shop/data", appliedBy("child", Body(same))...)
		b.Add("v1 ConfigMap shop/settings", appliedBy("child")...)
		var s predict.Scenario
		for _, sync := range []struct {
			application *inventory.Object
			documents   []string
		}{
			{addKustomization(b, "child", c.spec, "{id: shop_data__PersistentVolumeClaim}, {id: shop_settings__ConfigMap}", appliedBy("parent")...), c.child},
			{addKustomization(b, "parent", "prune: true", "{id: flux_child_"+group+"_Kustomization}"), c.parent},
			{addKustomization(b, "other", "prune: true", ""), c.other},
		} {
			if sync.documents != nil {
				s.Syncs = append(s.Syncs, controller.Sync{Application: sync.application, Manifests: manifests(t, sync.documents...)})
			}
		}
		if got := summary(predict.New(b.Inventory).Impact(s)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func synced(t *testing.T, b *Builder, application *inventory.Object, documents ...string) string {
	t.Helper()
	return summary(predict.New(b.Inventory).Impact(predict.Scenario{Syncs: []controller.Sync{{Application: application, Manifests: manifests(t, documents...)}}}))
}

func TestForceReplacesAnObjectWhoseImmutableFieldIsDropped(t *testing.T) {
	for _, c := range []struct{ manager, field, value, want string }{
		{"kustomize-controller", "storageClassName", "fast", "data:replaced data=unknown"},
		{"kube-controller-manager", "storageClassName", "fast", ""},
		{"kustomize-controller", "volumeMode", "Block", "data:replaced data=unknown"},
		{"kustomize-controller", "volumeMode", "Filesystem", ""},
	} {
		const head = "apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop"
		b := cluster(t)
		b.Add("v1 PersistentVolumeClaim shop/data", appliedBy("apps", Body(fmt.Sprintf(
			"{%s, managedFields: [{manager: %s, fieldsV1: {'f:spec': {'f:%s': {}}}}]}, spec: {%[3]s: %s}}", head, c.manager, c.field, c.value)))...)
		k := addKustomization(b, "apps", "force: true", "{id: shop_data__PersistentVolumeClaim}")
		if got := synced(t, b, k, "{"+head+"}, spec: {}}"); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestForceLeavesAGapOnACustomResourceThatMayHoldData(t *testing.T) {
	for want, options := range map[string][]Option{"": nil, "gap": {Finalizers("example.com/drop-database")}} {
		b := cluster(t)
		b.Add("example.com/v1 Database shop/db", appliedBy("apps", options...)...)
		k := addKustomization(b, "apps", "force: true", "{id: shop_db_example.com_Database}")
		if got := synced(t, b, k, "{apiVersion: example.com/v1, kind: Database, metadata: {name: db, namespace: shop}}"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAChangedInputOfAnotherApplicationIsAGap(t *testing.T) {
	const (
		values  = "{apiVersion: v1, kind: ConfigMap, metadata: {name: values, namespace: flux}, data: {persistence: 'on'}}"
		unused  = "{apiVersion: v1, kind: ConfigMap, metadata: {name: unused, namespace: flux}, data: {colour: red}}"
		chart   = "{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {name: chart, namespace: flux}, spec: {ref: {tag: 1.0.0}}}"
		release = "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: db, namespace: flux}, " +
			"spec: {releaseName: orders, chartRef: {kind: OCIRepository, name: chart}, valuesFrom: [{kind: ConfigMap, name: values}]}, " +
			"status: {storageNamespace: flux, history: [{name: orders, namespace: flux, version: 1}]}}"
	)
	for _, c := range []struct{ from, to, want string }{
		{"red", "red", ""}, {"red", "blue", ""}, {"'on'", "'off'", "gap"}, {"1.0.0", "2.0.0", "gap"},
		{"releaseName: orders", "releaseName: '${name}'", "gap"}, {"ref: {", "ignore: /templates, ref: {", "gap"},
		{"name: values}]", "name: values, valuesKey: other.yaml}]", "gap"}, {"valuesFrom", "chart: {spec: {valuesFiles: [prod.yaml]}}, valuesFrom", "gap"},
	} {
		b := cluster(t)
		var next []string
		for id, document := range map[string]string{
			"v1 ConfigMap flux/values": values, "v1 ConfigMap flux/unused": unused,
			"source.toolkit.fluxcd.io/v1 OCIRepository flux/chart": chart, "helm.toolkit.fluxcd.io/v2 HelmRelease flux/db": release,
		} {
			b.Add(id, appliedBy("apps", Body(document))...)
			next = append(next, strings.Replace(document, c.from, c.to, 1))
		}
		if got := synced(t, b, addKustomization(b, "apps", "prune: true, postBuild: {}", ""), next...); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestWhichValuesOfAnotherApplicationAreAGap(t *testing.T) {
	const release = "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: db, namespace: flux}, spec: {valuesFrom: [{%s}]}}"
	for name, c := range map[string]struct {
		kind, name, ref         string
		live, rendered, dropped bool
		want                    string
	}{
		"a Secret":                  {kind: "Secret", name: "values", live: true, rendered: true, want: "gap"},
		"a Secret with a hash":      {kind: "Secret", name: "values-7g2m5kc9bt", live: true, rendered: true},
		"a password":                {kind: "Secret", name: "values", ref: "targetPath: auth.rootPassword", live: true, rendered: true},
		"a switch":                  {kind: "Secret", name: "values", ref: "targetPath: persistence.enabled", live: true, rendered: true, want: "gap"},
		"a Secret from elsewhere":   {kind: "Secret", name: "values"},
		"created":                   {kind: "ConfigMap", name: "values", ref: "optional: true", rendered: true, want: "gap"},
		"dropped":                   {kind: "ConfigMap", name: "values", ref: "optional: true", live: true, want: "values=deleted gap"},
		"dropped, though required":  {kind: "ConfigMap", name: "values", live: true, want: "values=deleted"},
		"dropped, with the release": {kind: "ConfigMap", name: "values", ref: "optional: true", live: true, dropped: true, want: "db=deleted values=deleted"},
	} {
		b, user := cluster(t), fmt.Sprintf(release, "kind: "+c.kind+", name: "+c.name+", "+c.ref)
		b.Add("helm.toolkit.fluxcd.io/v2 HelmRelease flux/db", appliedBy("apps", Body(user))...)
		input, entries := "{apiVersion: v1, kind: "+c.kind+", metadata: {name: "+c.name+", namespace: flux}}", "{id: flux_db_helm.toolkit.fluxcd.io_HelmRelease}"
		if c.live {
			b.Add("v1 "+c.kind+" flux/"+c.name, appliedBy("apps", Body(input))...)
			entries += ", {id: flux_" + c.name + "__" + c.kind + "}"
		}
		var next []string
		if c.rendered {
			next = append(next, input)
		}
		if !c.dropped {
			next = append(next, user)
		}
		if got := synced(t, b, addKustomization(b, "apps", "prune: true", entries), next...); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAnEncryptedSecretChangesOnlyIfItIsNewerThanTheLiveOne(t *testing.T) {
	for encrypted, want := range map[string]string{"2026-01-01T00:00:00Z": "", "2026-02-02T00:00:00Z": "gap"} {
		b := cluster(t)
		addKustomization(b, "child", "postBuild: {substituteFrom: [{kind: Secret, name: values}]}", "")
		b.Add("v1 Secret flux/values", appliedBy("apps",
			Body("{apiVersion: v1, kind: Secret, metadata: {managedFields: [{manager: kustomize-controller, time: '2026-02-01T00:00:00Z'}]}}"))...)
		manifest := "{apiVersion: v1, kind: Secret, metadata: {name: values, namespace: flux}, sops: {lastmodified: '" + encrypted + "'}}"
		if got := synced(t, b, addKustomization(b, "apps", "", ""), manifest); got != want {
			t.Errorf("encrypted at %s: got %q, want %q", encrypted, got, want)
		}
	}
}

func TestASuspensionByHandEndsOnlyIfTheManifestSaysSo(t *testing.T) {
	for spec, want := range map[string]string{"": "", "suspend: false": "gap"} {
		b := cluster(t)
		b.Add(group+"/v1 Kustomization flux/child", appliedBy("parent",
			Body("{metadata: {managedFields: [{manager: flux, fieldsV1: {'f:spec': {'f:suspend': {}}}}]}, spec: {suspend: true}}"))...)
		if got := synced(t, b, addKustomization(b, "parent", "", ""), child("child", spec)); got != want {
			t.Errorf("with the spec {%s}: got %q, want %q", spec, got, want)
		}
	}
}

func TestPostRenderersThatBearOnDeletionAreAGap(t *testing.T) {
	for patch, want := range map[string]bool{"$patch: delete": true, "image: b": false} {
		b := cluster(t)
		release := b.Add("helm.toolkit.fluxcd.io/v2 HelmRelease flux/web", Body("spec: {postRenderers: [{kustomize: {patches: [{patch: '"+patch+"'}]}}]}"))
		gaps := predict.New(b.Inventory).Impact(predict.Scenario{Syncs: []controller.Sync{{Application: release}}}).Gaps
		if got := strings.Contains(fmt.Sprint(gaps), "postRenderers"); got != want {
			t.Errorf("%s: the gaps are %v", patch, gaps)
		}
	}
}

func TestASnapshotWithoutTheDetailsGivesAGap(t *testing.T) {
	b := Cluster(t, slices.DeleteFunc(slices.Clone(predict.SnapshotNeeds), func(n inventory.Need) bool {
		return strings.HasPrefix(n.Name, "flux-") && n.Name != "flux-kustomization"
	})...)
	k := addKustomization(b, "apps", "prune: true", "{id: shop_cm__ConfigMap}")
	b.Add("v1 ConfigMap shop/cm", appliedBy("apps")...)
	release := b.Add("helm.toolkit.fluxcd.io/v2 HelmRelease flux/web", Finalizers("finalizers.fluxcd.io"))
	got := []string{
		summary(deleting(b, k)), summary(deleting(b, release)),
		summary(predict.New(b.Inventory).Impact(predict.Scenario{Syncs: []controller.Sync{{Application: k}}})),
	}
	if diff := cmp.Diff([]string{"apps=deleted cm=deleted", "web=deleted gap", "cm=unknown gap"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnApplicationNamesItsSourceMembersAndStalls(t *testing.T) {
	b := cluster(t)
	b.Add("source.toolkit.fluxcd.io/v1 GitRepository flux/repo", Body("spec: {url: 'https://user:password@git.example/shop?token=1'}"))
	k := addKustomization(b, "apps", "prune: true, path: ./prod, sourceRef: {kind: GitRepository, name: repo}, deletionPolicy: WaitForTermination",
		"{id: shop_held__ConfigMap}, {id: shop_taken__ConfigMap}, {id: shop_absent__ConfigMap}", Terminating())
	held := b.Add("v1 ConfigMap shop/held", appliedBy("apps", Terminating("example.com/hold"))...)
	taken := b.Add("v1 ConfigMap shop/taken", appliedBy("other")...)
	a, gaps := predict.New(b.Inventory).Application(k)
	if want := []controller.Source{{Repository: "https://git.example/shop", Path: "./prod"}}; !slices.Equal(a.Sources, want) || !a.Prunes || len(gaps) > 0 {
		t.Errorf("got %+v, with gaps %v", a, gaps)
	}
	if want := []controller.Member{{Object: held, Listed: true, Tracked: true, Prunable: true}, {Object: taken, Listed: true}}; !slices.Equal(a.Members, want) {
		t.Errorf("the members are %+v", a.Members)
	}
	if len(a.Stalled) != 1 || a.Stalled[0].Reason != "it waits for ConfigMap shop/held to go" {
		t.Errorf("the stalls are %+v", a.Stalled)
	}
}

func TestNoSecretValueIsKept(t *testing.T) {
	b := cluster(t)
	release := b.Add("helm.toolkit.fluxcd.io/v2 HelmRelease flux/web",
		Body("{spec: {values: {password: hunter2}}, status: {conditions: [{reason: UpgradeFailed, message: hunter2}]}}"))
	k := addKustomization(b, "apps", "postBuild: {substitute: {password: hunter2}}, patches: [{patch: hunter2}]", "")
	details := func(o *inventory.Object) (all string) {
		for _, detail := range o.Details.All() {
			all += string(detail.Value.JSON())
		}
		return all
	}
	secret := func(name, value string) string {
		return details(b.Add("v1 Secret shop/"+name, appliedBy("apps", Body("{apiVersion: v1, kind: Secret, immutable: true, type: Opaque, data: {key: "+value+"}}"))...))
	}
	if kept := details(release) + details(k); kept == "" || strings.Contains(kept, "hunter2") || secret("a", "b25l") != secret("b", "dHdv") {
		t.Errorf("a detail depends on a secret: %s", kept)
	}
}
