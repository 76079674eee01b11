package owner

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
)

// helmProgram is the user's helm.
type helmProgram struct {
	env *cli.Env
	// stated is the value of --helm-version.
	path, stated string
}

// version returns a function that asks helm once, and gives nil if it does not answer.
func (h helmProgram) version(ctx context.Context) (func() *version.Version, error) {
	if h.stated != "" {
		stated, err := version.ParseGeneric(h.stated)
		if err != nil {
			return nil, fmt.Errorf("--helm-version: %q is not a version, such as 4.2.0", h.stated)
		}
		return func() *version.Version { return stated }, nil
	}
	return sync.OnceValue(func() *version.Version {
		out, _ := exec.CommandContext(ctx, h.path, "version", "--short").Output()
		asked, _ := version.ParseGeneric(strings.TrimSpace(string(out)))
		return asked
	}), nil
}

// reservedHelmFlags would make the dry run real, hide a part of its output, or aim it at another release than the one that is read.
var reservedHelmFlags = []string{"--dry-run", "--hide-secret", "--output", "-o", "--namespace", "-n", "--kube"}

// dryRun returns a function that renders a chart as the upgrade itself would. Unlike helm template, a dry run
// knows the release's revision and its earlier values, and the cluster's objects and APIs.
func (h helmProgram) dryRun(ctx context.Context, words, userFlags []string) (func(namespace string) (helm.Manifest, error), error) {
	for _, flag := range userFlags {
		if flag == "--" || slices.ContainsFunc(reservedHelmFlags, func(reserved string) bool { return strings.HasPrefix(flag, reserved) }) {
			name, _, _ := strings.Cut(flag, "=")
			return nil, fmt.Errorf("leave %s out of helm's flags: helm-check makes the dry run, in the cluster and namespace that its own flags name", name)
		}
	}
	cluster, err := h.clusterEnv()
	if err != nil {
		return nil, err
	}
	return func(namespace string) (helm.Manifest, error) {
		// The dry run is asked for first, where no flag of the user's can take it for its value.
		args := slices.Concat([]string{"upgrade", "--dry-run=server", "--output=json", "--namespace=" + namespace}, words, userFlags)
		cmd := exec.CommandContext(ctx, h.path, args...)
		var stderr strings.Builder
		cmd.Env, cmd.Stdin, cmd.Stderr = append(os.Environ(), cluster...), h.env.In, &stderr
		out, err := cmd.Output()
		switch {
		case cmd.ProcessState == nil:
			return helm.Manifest{}, fmt.Errorf("cannot run helm; install it, or name it with --helm: %w", err)
		case err != nil:
			// Before its last error, helm --debug prints values.
			said := stderr.String()
			return helm.Manifest{}, fmt.Errorf("helm's dry run failed (%w): %s", err, strings.TrimSpace(said[strings.LastIndex(said, "\nError: ")+1:]))
		}
		return readDryRun(out)
	}, nil
}

// clusterEnv points helm at the cluster that kubectl's flags name, as the same user. No credential goes on a command line.
func (h helmProgram) clusterEnv() ([]string, error) {
	c := h.env.Config
	if *c.ClusterName+*c.AuthInfoName+*c.CertFile+*c.KeyFile+*c.ImpersonateUID != "" {
		return nil, errors.New("helm has nothing like --cluster, --user, --client-certificate or --as-uid; use a context")
	}
	// The user's own upgrade would go there, and so must the check.
	if theirs := os.Getenv("HELM_KUBECONTEXT"); theirs != "" && theirs != h.env.ContextName() && *c.Context == "" {
		return nil, fmt.Errorf("HELM_KUBECONTEXT is %q, which is not the current context; choose with --context", theirs)
	}
	env := []string{"HELM_KUBECONTEXT=" + h.env.ContextName(), "HELM_KUBEAPISERVER=" + *c.APIServer}
	for name, value := range map[string]string{
		"KUBECONFIG": *c.KubeConfig, "HELM_KUBETOKEN": *c.BearerToken, "HELM_KUBECAFILE": *c.CAFile, "HELM_KUBETLS_SERVER_NAME": *c.TLSServerName,
		"HELM_KUBEASUSER": *c.Impersonate, "HELM_KUBEASGROUPS": strings.Join(*c.ImpersonateGroup, ","),
	} {
		if value != "" {
			env = append(env, name+"="+value)
		}
	}
	if *c.Insecure {
		env = append(env, "HELM_KUBEINSECURE_SKIP_TLS_VERIFY=true")
	}
	return env, nil
}

// readDryRun reads the release on the last line of helm's output. A download may have printed others.
func readDryRun(out []byte) (helm.Manifest, error) {
	out = bytes.TrimSpace(out)
	var release struct {
		Name, Manifest string
		Hooks          []struct{ Manifest string }
	}
	if json.Unmarshal(out[bytes.LastIndexByte(out, '\n')+1:], &release) != nil || release.Name == "" {
		return helm.Manifest{}, errors.New("helm's dry run did not print a release")
	}
	documents := []string{release.Manifest}
	for _, hook := range release.Hooks {
		documents = append(documents, hook.Manifest)
	}
	manifest, err := readManifest(strings.NewReader(strings.Join(documents, "\n---\n")), "-")
	if err != nil && !errors.Is(err, helm.ErrEmptyInput) { // a chart may render nothing
		return helm.Manifest{}, fmt.Errorf("in what helm rendered: %w", err)
	}
	manifest.FromDryRun = true
	return manifest, nil
}
