package uses_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/uses"
)

const pod = `{
  serviceAccountName: runner, imagePullSecrets: [{name: registry}],
  volumes: [
    {name: a, secret: {secretName: login}}, {name: b, configMap: {name: extras, optional: true}},
    {name: c, persistentVolumeClaim: {claimName: data}}, {name: d, emptyDir: {}},
    {name: e, projected: {sources: [{secret: {name: login, optional: true}}, {configMap: {name: ca}}]}}],
  initContainers: [{envFrom: [{configMapRef: {name: settings}}]}],
  containers: [{env: [{name: PASSWORD, value: hunter2}, {name: TOKEN, valueFrom: {secretKeyRef: {name: token, key: k}}}]}]}`

var ofPod = []string{
	"volume ConfigMap shop/ca", "volume ConfigMap shop/extras optional", "env ConfigMap shop/settings", "volume PersistentVolumeClaim shop/data",
	"volume Secret shop/login", "image-pull Secret shop/registry", "env Secret shop/token", "service-account ServiceAccount shop/runner",
}

func TestEachKindNamesWhatItUses(t *testing.T) {
	for _, test := range []struct {
		id, body string
		want     []string
	}{
		{"v1 Pod shop/web", "spec: " + pod, ofPod},
		{"apps/v1 Deployment shop/web", "spec: {template: {spec: " + pod + "}}", ofPod},
		{"batch/v1 CronJob shop/web", "spec: {jobTemplate: {spec: {template: {spec: " + pod + "}}}}", ofPod},
		{"apps/v1 Deployment shop/odd", "spec: {template: {spec: {volumes: none, serviceAccount: old}}}", []string{"service-account ServiceAccount shop/old"}},
		{
			"networking.k8s.io/v1 Ingress shop/web",
			"spec: {defaultBackend: {service: {name: lost}}, tls: [{secretName: cert}, {hosts: [a]}], rules: [{http: {paths: [{backend: {service: {name: web}}}]}}]}",
			[]string{"tls Secret shop/cert", "backend Service shop/lost", "backend Service shop/web"},
		},
		{
			"gateway.networking.k8s.io/v1 Gateway edge/public",
			"spec: {tls: {frontend: {}}, listeners: [{tls: {certificateRefs: [{name: own}, {name: cert, namespace: shop, group: '', kind: Secret}]}}]}",
			[]string{"tls Secret edge/own", "tls Secret shop/cert"},
		},
		{
			"gateway.networking.k8s.io/v1 HTTPRoute shop/web",
			"spec: {parentRefs: [{name: public, namespace: edge}, {name: mesh, group: '', kind: Service}], rules: [{backendRefs: [{name: web}]}]}",
			[]string{"parent Gateway.gateway.networking.k8s.io edge/public", "parent Service shop/mesh", "backend Service shop/web"},
		},
		{
			"rbac.authorization.k8s.io/v1 RoleBinding shop/view",
			"{roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: User, name: ann}, {kind: ServiceAccount, name: ci, namespace: tools}]}",
			[]string{"role ClusterRole.rbac.authorization.k8s.io /view", "subject ServiceAccount tools/ci"},
		},
	} {
		o := inventorytest.Cluster(t, uses.Detail.Need).Add(test.id, inventorytest.Body(test.body))
		facts, _ := uses.Detail.Of(o)
		var got []string
		for _, use := range facts.Uses {
			key := use.Key(o.Namespace)
			line := fmt.Sprintf("%s %s %s/%s", use.How, key.GroupKind, key.Namespace, key.Name)
			if use.Optional {
				line += " optional"
			}
			got = append(got, line)
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s:\n%s", test.id, diff)
		}
		if stored := string(o.Details.Get(uses.Detail.Name).JSON()); strings.Contains(stored, "hunter2") {
			t.Errorf("%s keeps a value: %s", test.id, stored)
		}
	}
}

func TestOnlyWhatHasEndedIsFinished(t *testing.T) {
	for body, want := range map[string]bool{
		`{"status": {"phase": "Succeeded"}}`:                                    true,
		`{"status": {"phase": "Running"}}`:                                      false,
		`{"status": {"conditions": [{"type": "Complete", "status": "True"}]}}`:  true,
		`{"status": {"conditions": [{"type": "Failed", "status": "False"}]}}`:   false,
		`{"status": {"conditions": [{"type": "Available", "status": "True"}]}}`: false,
	} {
		if got := uses.Read([]byte(body)).Finished; got != want {
			t.Errorf("%s: finished is %t", body, got)
		}
	}
}
