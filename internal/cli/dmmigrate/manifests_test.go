package dmmigrate_test

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/kubectl-owner/kubectl-owner/internal/cli"
	"github.com/kubectl-owner/kubectl-owner/internal/cli/dmmigrate"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

const twoProfiles = "profiles:\n  default: {slots: 4, command: cp $SRC $DEST}\n  bare: {}\n"

func convert(t *testing.T, input string, args ...string) testcluster.Result {
	streams, in, out, errOut := genericiooptions.NewTestIOStreams()
	in.WriteString(input)
	code := cli.Run(t.Context(), dmmigrate.New, streams, append([]string{"-f", "-", "--dry-run=client", "-o", "yaml"}, args...))
	return testcluster.Result{Stdout: out.String(), Stderr: errOut.String(), Code: int(code)}
}

// takesPrintedManifests pipes each format into each of the real kubectl's ways to write.
func (s site) takesPrintedManifests(t *testing.T) {
	shell := s.Shell(t, "kubectl")
	for _, format := range []string{"yaml", "json"} {
		printed := convert(t, twoProfiles, "-o", format, "--api-version", s.version).Stdout
		for _, verb := range []string{"apply", "create", "apply --server-side"} {
			kubectl := shell.Command(t, "kubectl", append(strings.Fields(verb), "-f", "-")...)
			kubectl.Stdin = strings.NewReader(printed)
			if result := testcluster.Capture(t, kubectl); result.Code != 0 {
				t.Fatalf("kubectl %s refused -o %s: %s", verb, format, result.Stderr)
			}
			s.migrate(t, cli.ExitClean, twoProfiles, "--check")
			if stored := s.takeProfiles(t); len(stored) != 2 || stored["default"].Slots != 4 || stored["bare"].Slots != 0 {
				t.Errorf("kubectl %s of -o %s stored %+v", verb, format, stored)
			}
		}
	}
}

func gzipped(content string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(content))
	_ = w.Close()
	return packed.String()
}

func TestTheConfigMapAsKubectlPrintsIt(t *testing.T) {
	c := testcluster.Shared(t)
	shell := c.In(t, c.Namespace(t)).Shell(t, "kubectl")
	kubectl := func(args string) string { return shell.Exits(t, 0, "kubectl", strings.Fields(args)...).Stdout }
	shell.Exits(t, 0, "kubectl", "create", "configmap", "nnf-dm-config", "--from-literal", "nnf-dm-config.yaml="+twoProfiles)
	manifest, want := kubectl("get configmap nnf-dm-config -o yaml"), convert(t, twoProfiles).Stdout
	for name, input := range map[string]string{
		"a manifest":          manifest,
		"a List in JSON":      kubectl("get configmaps -o json"),
		"a gzipped manifest":  gzipped(manifest),
		"under a prompt":      "$ kubectl get configmap nnf-dm-config -o yaml\n" + manifest,
		"the data alone":      kubectl("get configmap nnf-dm-config -o jsonpath={.data}"),
		"the config by a key": kubectl(`get configmap nnf-dm-config -o jsonpath={.data.nnf-dm-config\.yaml}`),
	} {
		if got := convert(t, input); got.Code != 0 || got.Stdout != want || !strings.Contains(want, "slots: 4") {
			t.Errorf("%s gave %+v, want:\n%s", name, got, want)
		}
	}
	for input, cause := range map[string]string{
		kubectl("describe configmap nnf-dm-config"): "what kubectl describe or kubectl get prints",
		kubectl("get configmap nnf-dm-config"):      "what kubectl describe or kubectl get prints",
		gzipped(twoProfiles):                        "give a bare config file unpacked",
		gzipped(manifest)[:60]:                      "cut short",
		"```yaml\n" + twoProfiles + "```\n":         "Markdown code fence",
		"progressIntervalSeconds: 5\n":              "no entry under `profiles`",
	} {
		if got := convert(t, input); got.Code != int(cli.ExitFailed) || !strings.Contains(got.Stderr, cause) {
			t.Errorf("%q gave %+v, want %q", input, got, cause)
		}
	}
}

func TestWhatAnIndentedFirstLineHidIsReported(t *testing.T) {
	got := convert(t, " profiles: {default: {command: cp}}\nprogressIntervalSeconds: 5\n")
	if !strings.Contains(got.Stdout, "progressIntervalSeconds: 0") || !strings.Contains(got.Stderr, "first line that is indented") {
		t.Errorf("got %+v", got)
	}
}
