package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

func claim(name string) string {
	return "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: " + name + "}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
}

func definition(group string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: moulds.%s}, spec: {group: %[1]s,
  scope: Namespaced, names: {kind: Mould, plural: moulds}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`, group)
}

// awaitKind waits until discovery has a resource, or has it no more.
func (s site) awaitKind(resource string, served bool) {
	testcluster.Eventually(s, func() error {
		if listed := s.shell.Run(s, "kubectl", "api-resources", "-o", "name"); listed.Code != 0 || slices.Contains(lines(listed.Stdout), resource) != served {
			return fmt.Errorf("whether %s is served is not yet %t", resource, served)
		}
		return nil
	})
}

func testDataLoss(s site) {
	inner := s.namespace + "-inner"
	elsewhere := []string{object("Namespace", inner),
		"{apiVersion: v1, kind: Service, metadata: {name: web, namespace: " + inner + "}, spec: {selector: {app: web}, ports: [{port: 80}]}}"}
	s.deploy("a", append(elsewhere, claim("first"), claim("second"), web(2))...)
	s.cluster.Settle(s)

	// All that its objects own or cause is the release's own.
	s.found(s.check(1, "a", "--uninstall"), "helm-destroys-data first a", "helm-destroys-data second a")
	s.check(1, "a", "--uninstall", "--allow", "pvc/first")
	s.check(0, "a", "--uninstall", "--allow", "pvc/first,pvc/second")
	s.check(0, "a", "--uninstall", "--allow-data-loss")
	s.check(1, "a", "--uninstall", "--allow-data-loss", "--protect", "pvc")

	next := slices.Concat(elsewhere, []string{claim("second"), web(2)})
	d := s.checkChart(1, "a", next...)
	s.found(d, "helm-destroys-data first a")
	s.paste(0, d.Findings[0].Remedy)
	s.deletes(s.checkChart(0, "a", next...))
	s.deploy("a", next...)

	d = s.check(1, "a", "--uninstall")
	s.found(d, "helm-destroys-data second a")
	s.paste(0, d.Findings[0].Remedy)
	s.found(s.check(0, "a", "--uninstall"))
	second := s.cluster.Get(s, "v1", "PersistentVolumeClaim", s.namespace, "second")
	s.helm(0, "uninstall", "a")
	s.cluster.AwaitGone(s, second)
	s.cluster.Settle(s)
	s.shell.Exits(s, 0, "kubectl", "get", "pvc/first", "pv/"+second.Object["spec"].(map[string]any)["volumeName"].(string))
}

func testOthersObjects(s site) {
	group, inner := s.namespace+".example.com", s.namespace+"-shared"
	s.deploy("a", definition(group), object("Namespace", inner))
	s.awaitKind("moulds."+group, true)
	s.found(s.check(0, "a", "--uninstall"))
	theirs := s.cluster.LoadIn(s, inner, claim("drawings")+"\n---\n"+fmt.Sprintf(deployment, "one"))
	theirs = append(theirs, s.cluster.LoadIn(s, s.namespace, "{apiVersion: "+group+"/v1, kind: Mould, metadata: {name: bell}}")...)

	s.found(s.check(1, "a", "--uninstall", "--allow-data-loss"), "helm-deletes-unowned bell a", "helm-deletes-unowned drawings a", "helm-deletes-unowned web a")
	s.check(1, "a", "--uninstall", "--allow", "moulds."+group+"/bell,deploy/web")
	s.check(0, "a", "--uninstall", "--allow", "moulds."+group+"/bell,deploy/web,pvc/"+inner+"/drawings")
	s.helm(0, "uninstall", "a")
	s.cluster.AwaitGone(s, theirs[1])
	s.awaitKind("moulds."+group, false)
}

func TestHooksAreBoundByTheirRights(t *testing.T) {
	withEachHelm(t, func(s site) {
		job := func(event string) string {
			return `{apiVersion: batch/v1, kind: Job, metadata: {name: sweep, annotations: {helm.sh/hook: ` + event + `}},
  spec: {template: {spec: {serviceAccountName: sweeper, restartPolicy: Never, containers: [{name: c, image: example.com/c}]}}}}`
		}
		role := func(verb, annotations string) []string {
			const head = "{apiVersion: rbac.authorization.k8s.io/v1, metadata: {name: sweeper, annotations: {%s}}, kind: "
			return []string{
				fmt.Sprintf(head+`Role, rules: [{apiGroups: [""], resources: [persistentvolumeclaims], verbs: [%s]}]}`, annotations, verb),
				fmt.Sprintf(head+"RoleBinding, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: sweeper}, subjects: [{kind: ServiceAccount, name: sweeper}]}", annotations),
			}
		}
		mayDelete := func(d document, want bool) {
			s.Helper()
			if len(d.Hooks) != 1 || slices.Contains(d.Hooks[0].MayDelete, "persistentvolumeclaims in namespace "+s.namespace) != want {
				s.Errorf("want a hook of which the right to delete claims is %t, got %+v", want, d.Hooks)
			}
		}
		canI := func(code int) {
			s.shell.Exits(s, code, "kubectl", "auth", "can-i", "delete", "pvc", "--as", "system:serviceaccount:"+s.namespace+":sweeper")
		}
		s.deploy("a", append(role("list", ""), job("pre-delete"))...)
		mayDelete(s.check(0, "a", "--uninstall"), false)
		canI(1)

		s.shell.Exits(s, 0, "kubectl", "create", "rolebinding", "by-hand", "--clusterrole=cluster-admin", "--group=system:serviceaccounts:"+s.namespace)
		d := s.check(3, "a", "--uninstall")
		s.says(d.Gaps[0].Message, "hook Job "+s.id("sweep"), "may delete anything in namespace "+s.namespace, "--allow job.batch/sweep")
		canI(0)
		s.check(0, "a", "--uninstall", "--allow", "job.batch/sweep")
		s.check(0, "a", "--uninstall", "--", "--no-hooks")
		s.shell.Exits(s, 0, "kubectl", "delete", "rolebinding", "by-hand")

		// Rights that are not in the cluster until the hook runs: in the record, and in the next manifest.
		s.deploy("a", append(role("deletecollection", "helm.sh/hook: pre-delete"), job("pre-delete"))...)
		mayDelete(s.check(3, "a", "--uninstall"), true)
		mayDelete(s.checkChart(3, "b", append(role("delete", "helm.sh/hook: pre-install"), job("pre-install"))...), true)
	})
}

func TestChangedAPIVersion(t *testing.T) {
	withEachHelm(t, func(s site) { testChangedAPIVersion(s, false) })
}

func testChangedAPIVersion(s site, deletes bool) {
	at := func(version string, names ...string) (scalers []string) {
		for _, name := range names {
			scalers = append(scalers, fmt.Sprintf(`{apiVersion: autoscaling/%s, kind: HorizontalPodAutoscaler, metadata: {name: %s},
  spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`, version, name))
		}
		return scalers
	}
	exists := func(name string) bool {
		return s.cluster.Get(s, "autoscaling/v2", "HorizontalPodAutoscaler", s.namespace, name) != nil
	}
	s.deploy("a", at("v1", "x", "z")...)
	next := at("v2", "x", "z")
	if deletes {
		d := s.checkChart(1, "a", next...)
		s.found(d, "helm-deletes-wanted x a", "helm-deletes-wanted z a")
		s.paste(0, d.Findings[1].Remedy)
		s.found(s.checkChart(1, "a", next...), "helm-deletes-wanted x a")
		s.pipe(s.template("a", next...), 0, "helm-check", "a", "-f", "-", "--helm-version", "4.1.1")
	} else {
		s.deletes(s.checkChart(0, "a", next...))
		s.says(s.pipe(s.template("a", next...), 1, "helm-check", "a", "-f", "-", "--helm", "./absent").Stdout, "--helm-version")
	}
	s.deploy("a", next...)
	if exists("x") == deletes || !exists("z") {
		s.Fatalf("x exists: %t; z exists: %t", exists("x"), exists("z"))
	}
	// No version's rollback deletes it, though those with the fault fail.
	s.deletes(s.check(0, "a", "--rollback", "1"))
	if s.shell.Run(s, s.program, "rollback", "a", "1"); !exists("z") {
		s.Error("the rollback deleted z")
	}
}
