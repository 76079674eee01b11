package testcluster

import (
	"os/exec"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// ServerVersion is that of the kube-apiserver which the tests run.
func ServerVersion(t T) *version.Version {
	t.Helper()
	printed, err := exec.CommandContext(t.Context(), Tool(t, "kube-apiserver"), "--version").Output()
	if err != nil {
		t.Fatalf("asking kube-apiserver for its version: %v", err)
	}
	return version.MustParseGeneric(strings.TrimPrefix(strings.TrimSpace(string(printed)), "Kubernetes "))
}
