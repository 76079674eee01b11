package tools

import "strings"

// A tool is one program and the ways to get it. Any of the ways may be missing.
type tool struct {
	// program is the file name, where it differs from the name that callers ask for.
	program string
	// A copy on PATH is used if the first version that it prints for versionArgs is at least
	// oldest, and of the same major version. With no oldest, a copy on PATH is the last resort.
	versionArgs []string
	oldest      string
	// exactly, if set, is the only version on PATH that will do.
	exactly string
	// conda lists conda-forge packages. The first names the folder in the cache.
	conda  []string
	source *source
	// controlPlane says that KUBERNETES_VERSION, if set, chooses the version.
	controlPlane bool
}

// A source is a main package that a module under tools/ pins.
type source struct {
	module  string // the folder under tools/
	pkg     string
	version string   // as in that module's go.mod
	stamp   []string // the variables through which the program learns its version
	// toolchain is the Go that it needs, if that is newer than ours. The go command fetches it as a module.
	toolchain string
	// hurried builds it without inlining, which is quicker for a program that shares no compiled package with the others.
	hurried bool
}

const condaKubernetes = "1.34.3"

func kubernetes(program, condaPackage string, versionArgs ...string) tool {
	return tool{
		versionArgs: versionArgs, oldest: "1.34",
		conda: []string{condaPackage + "=" + condaKubernetes},
		source: &source{
			module: "kubernetes", pkg: "k8s.io/kubernetes/cmd/" + program, version: "v1.37.2",
			stamp: []string{"k8s.io/component-base/version.gitVersion", "k8s.io/client-go/pkg/version.gitVersion"},
		},
	}
}

func controlPlane(program string) tool {
	t := kubernetes(program, "kubernetes-server", "--version")
	t.controlPlane = true
	return t
}

func flux(program, version string) tool {
	return tool{source: &source{module: "flux", pkg: "github.com/fluxcd/" + program, version: version, toolchain: "go1.27.3", hurried: true}}
}

// at narrows a part of the control plane to one version: the one that is pinned, or any of conda-forge's.
func (t tool) at(version string) tool {
	t.exactly = strings.TrimPrefix(version, "v")
	if "v"+t.exactly == t.source.version {
		t.conda = nil
	} else {
		t.conda, t.source = []string{"kubernetes-server=" + t.exactly}, nil
	}
	return t
}

var table = map[string]tool{
	// conda-forge has only etcd 3.4.16, with which the API server cannot serve consistent lists from
	// its cache, as it does on a current cluster.
	"etcd": {
		versionArgs: []string{"--version"}, oldest: "3.5.13",
		source: &source{module: "etcd", pkg: "go.etcd.io/etcd/server/v3", version: "v3.6.17"},
	},
	"kube-apiserver":          controlPlane("kube-apiserver"),
	"kube-controller-manager": controlPlane("kube-controller-manager"),
	"kubectl":                 kubernetes("kubectl", "kubernetes-client", "version", "--client"),
	"helm3": {
		program: "helm", versionArgs: []string{"version", "--short"}, oldest: "3.19",
		conda:  []string{"kubernetes-helm=3.19.0"},
		source: &source{module: "helm3", pkg: "helm.sh/helm/v3/cmd/helm", version: "v3.22.1"},
	},
	"helm4": {
		program: "helm", versionArgs: []string{"version", "--short"}, oldest: "4.2",
		conda:  []string{"kubernetes-helm=4.2.0"},
		source: &source{module: "helm4", pkg: "helm.sh/helm/v4/cmd/helm", version: "v4.3.2"},
	},
	// One of the versions that delete an object whose apiVersion changes.
	"helm4.0": {
		program: "helm", versionArgs: []string{"version", "--short"}, oldest: "4.0", exactly: "4.0.1",
		conda: []string{"kubernetes-helm=4.0.1"},
	},
	"clusterctl": {
		versionArgs: []string{"version", "-o", "short"}, oldest: "1.14",
		source: &source{
			module: "clusterctl", pkg: "sigs.k8s.io/cluster-api/cmd/clusterctl", version: "v1.14.2",
			stamp: []string{"sigs.k8s.io/cluster-api/version.gitVersion"},
		},
	},
	// The controllers of a Metal3 management cluster.
	"cluster-api": {
		source: &source{
			module: "cluster-api", pkg: "sigs.k8s.io/cluster-api/core", version: "v1.14.2",
			stamp: []string{"sigs.k8s.io/cluster-api/version.gitVersion"},
		},
	},
	"capm3": {
		source: &source{module: "capm3", pkg: "github.com/metal3-io/cluster-api-provider-metal3", version: "v1.13.2"},
	},
	"baremetal-operator": {
		source: &source{module: "baremetal-operator", pkg: "github.com/metal3-io/baremetal-operator", version: "v0.13.2"},
	},
	// One program, which is the repo server or a controller by the name in ARGOCD_BINARY_NAME.
	"argocd": {
		source: &source{
			module: "argo-cd", pkg: "github.com/argoproj/argo-cd/v3/cmd", version: "v3.2.11", hurried: true,
			stamp: []string{"github.com/argoproj/argo-cd/v3/common.gitTag"},
		},
	},
	"redis-server":         {versionArgs: []string{"--version"}, oldest: "7.0", conda: []string{"redis-server=8.8.0"}},
	"kustomize-controller": flux("kustomize-controller", "v1.10.3"),
	"helm-controller":      flux("helm-controller", "v1.7.3"),
	"cloudnative-pg": {
		source: &source{module: "cloudnative-pg", pkg: "github.com/cloudnative-pg/cloudnative-pg/cmd/manager", version: "v1.30.2"},
	},
	// Our own program around its certificate controllers. It pins what CloudNativePG does, so that the two share their compiled packages.
	"cert-manager": {source: &source{module: "cert-manager", pkg: "tools/cert-manager/controller", version: "v1"}},
	"snapshot-controller": {
		source: &source{module: "addons", pkg: "github.com/kubernetes-csi/external-snapshotter/v8/cmd/snapshot-controller", version: "v8.5.0"},
	},
	// Our own program around the service controller and csi-snapshotter. Raise its version when it changes.
	"cloud": {source: &source{module: "addons", pkg: "tools/addons/cloud", version: "v1"}},
	"krew": {
		source: &source{module: "krew", pkg: "sigs.k8s.io/krew/cmd/krew", version: "v0.4.3"},
	},
	"validate-krew-manifest": {
		source: &source{module: "krew", pkg: "sigs.k8s.io/krew/cmd/validate-krew-manifest", version: "v0.4.3"},
	},
	"golangci-lint": {
		versionArgs: []string{"version"}, oldest: "2.12",
		conda: []string{"golangci-lint=2.12.2"},
		source: &source{
			module: "golangci-lint", pkg: "github.com/golangci/golangci-lint/v2/cmd/golangci-lint", version: "v2.12.2",
		},
	},
	"goreleaser": {
		versionArgs: []string{"--version"}, oldest: "2.11",
		conda: []string{"goreleaser=2.11.2"},
	},
	"actionlint": {
		versionArgs: []string{"-version"}, oldest: "1.7",
		conda:  []string{"actionlint=1.7.12"},
		source: &source{module: "actionlint", pkg: "github.com/rhysd/actionlint/cmd/actionlint", version: "v1.7.12"},
	},
	// Only from PATH: conda-forge's prometheus lacks it, and Debian's has it.
	"promtool":    {},
	"moto_server": {conda: []string{"moto=5.1.22", "flask", "flask-cors"}},
}
