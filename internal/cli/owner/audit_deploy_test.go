package owner_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

// deployed is what the kustomize base gives its Pod.
type deployed struct {
	cluster   *testcluster.Cluster
	container corev1.Container
	baseline  string
	token     string
}

func deployBase(t *testing.T) deployed {
	t.Helper()
	d := deployed{cluster: testcluster.New(t)}
	sh := d.cluster.Shell(t)
	kubectl := func(args ...string) string {
		return sh.Exits(t, 0, "kubectl", append(args, "-n", "kubectl-owner")...).Stdout
	}
	kubectl("apply", "-k", testcluster.RepoPath(t, "deploy"), "--warnings-as-errors")

	spec := kubectl("get", "cronjob/audit", "-o=jsonpath={.spec.jobTemplate.spec.template.spec}")
	var pod corev1.PodSpec
	if err := json.Unmarshal([]byte(spec), &pod); err != nil {
		t.Fatal(err)
	}
	// The namespace admits only Pods of the restricted profile.
	d.cluster.LoadIn(t, "kubectl-owner", `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"audit"},"spec":`+spec+"}")
	d.container = pod.Containers[0]
	d.baseline = kubectl("get", "configmap", pod.Volumes[0].ConfigMap.Name, `-o=jsonpath={.data.baseline\.yaml}`)
	d.token = strings.TrimSpace(kubectl("create", "token", pod.ServiceAccountName))
	return d
}

func TestCronJobsRightsSuffice(t *testing.T) {
	d := deployBase(t)
	sh := d.cluster.Shell(t)
	if err := os.WriteFile(filepath.Join(sh.Home, "baseline.yaml"), []byte(d.baseline), 0o600); err != nil {
		t.Fatal(err)
	}
	var args []string
	for _, arg := range d.container.Args {
		args = append(args, strings.Replace(arg, d.container.VolumeMounts[0].MountPath, sh.Home, 1))
	}
	args = append(args, "--token", d.token, "--settle=0")

	d.cluster.LoadIn(t, "default", releasedByHelm)
	if out := sh.Exits(t, 0, "kubectl-owner", args...).Stdout; !strings.Contains(out, "Not read, and accepted: secrets") {
		t.Errorf("got:\n%s", out)
	}
	d.cluster.LoadIn(t, "default", orphanOf("ConfigMap", "new"))
	sh.Exits(t, 1, "kubectl-owner", args...)

	for _, right := range [][]string{{"list", "secrets"}, {"get", "secrets"}, {"patch", "configmaps"}, {"get", "nodes", "--subresource=proxy"}} {
		if out := sh.Run(t, "kubectl", append([]string{"auth", "can-i", "-A", "--token", d.token}, right...)...).Stdout; out != "no\n" {
			t.Errorf("can it %v? %s", right, out)
		}
	}
}
