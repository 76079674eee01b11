package owner_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/shlex"
	"github.com/rogpeppe/go-internal/testscript"
	reviewv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
)

// runRemedy is the script command `remedy TEXT [FLAG...]`. It runs the one command with that text in the last stdout.
func runRemedy(ts *testscript.TestScript, _ bool, args []string) {
	var commands []string
	for line := range strings.Lines(ts.ReadFile("stdout")) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "kubectl ") && strings.Contains(line, args[0]) {
			commands = append(commands, line)
		}
	}
	if len(commands) != 1 {
		ts.Fatalf("the commands with %q are %q", args[0], commands)
	}
	words, err := shlex.Split(commands[0])
	ts.Check(err)
	ts.Check(ts.Exec(words[0], append(words[1:], args[1:]...)...))
}

// With the collector off, a finding goes only if its remedy works. The collector then shows that the remedies cost nothing.
func TestEachRemedyOfAnAuditEndsItsFinding(t *testing.T) {
	c := testcluster.New(t)
	sh := c.Shell(t, "kubectl", "kubectl-owner")
	objects := c.LoadFiles(t, "testdata/fates")
	audit := func() report.Report {
		return auditReport(t, sh, 0, "-A", "--stuck-after=0", "--settle=0", "--fail-on=never")
	}
	before, ran := audit(), map[string]bool{}
	writes := func(f finding.Finding) bool {
		return regexp.MustCompile(`^kubectl owner (fix|set|remove) `).MatchString(f.Remedy)
	}
	for _, f := range before.Findings {
		if f.Remedy == "" || ran[f.Remedy] {
			continue
		}
		ran[f.Remedy] = true
		words, err := shlex.Split(f.Remedy)
		if err != nil {
			t.Fatal(err)
		}
		if writes(f) {
			words = append(words, "--yes")
		}
		if words[2] == "fix" {
			words = append(words, "--settle=0")
		}
		if result := sh.Run(t, "kubectl-owner", words[2:]...); result.Code > 1 {
			t.Errorf("%s: exit code %d:\n%s%s", f.Remedy, result.Code, result.Stdout, result.Stderr)
		}
	}
	for _, f := range audit().Findings {
		known := slices.ContainsFunc(before.Findings, func(was finding.Finding) bool { return was.Object == f.Object && was.Check == f.Check })
		if !known || writes(f) {
			t.Errorf("after the remedies: %s\n  %s", f.Message, f.Remedy)
		}
	}
	c.StartCollector(t)
	c.Settle(t)
	predicted := reportedFates(before)
	for _, object := range objects {
		if predicted(object.GetUID()) == finding.Kept && c.Current(t, object) == nil {
			t.Errorf("a remedy cost %s %s/%s", object.GetKind(), object.GetNamespace(), object.GetName())
		}
	}
}

// The webhook answers and fails open, but its patch makes every update of an older Pod invalid.
func TestWhyNamesAWebhookThatSpoilsTheRemedy(t *testing.T) {
	hook := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review reviewv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			t.Error(err)
			return
		}
		review.Request, review.Response = nil, &reviewv1.AdmissionResponse{
			UID: review.Request.UID, Allowed: true, PatchType: new(reviewv1.PatchTypeJSONPatch),
			Patch: []byte(`[{"op": "add", "path": "/spec/containers/0/env", "value": [{"name": "KEY", "value": "hunter2"}]}]`),
		}
		_ = json.NewEncoder(w).Encode(review) // the API server reports a broken answer
	}))
	defer hook.Close()
	c := testcluster.Shared(t)
	namespace := c.Namespace(t)
	sh := c.In(t, namespace).Shell(t)
	c.LoadIn(t, namespace, `{apiVersion: v1, kind: Pod, spec: {containers: [{name: c, image: example.com/c}]},
  metadata: {name: worker, deletionTimestamp: "2026-01-01T00:00:00Z", finalizers: [example.com/drain]}}`)
	authority := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: hook.Certificate().Raw}))
	configuration := c.Load(t, `{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: injector},
  webhooks: [{name: key.example.com, failurePolicy: Ignore, sideEffects: None, admissionReviewVersions: [v1],
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: `+namespace+`}}, clientConfig: {url: "`+hook.URL+`", caBundle: `+authority+`},
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE]}]}]}`)[0]

	const causes = "-o=jsonpath={range .causes[*]}{.kind}:{.name} {end}"
	awaitCauses := func(want string) {
		testcluster.Eventually(t, func() error {
			if got := sh.Exits(t, 0, "kubectl-owner", "why", "pod/worker", causes).Stdout; got != want {
				return fmt.Errorf("the causes are %q, want %q", got, want)
			}
			return nil
		})
	}
	awaitCauses("update-refused:key.example.com finalizer:example.com/drain ")
	if out := sh.Exits(t, 0, "kubectl-owner", "why", "pod/worker").Stdout; strings.Contains(out, "hunter2") {
		t.Errorf("why shows what the webhook injects:\n%s", out)
	}
	unstick := []string{"unstick", "pod/worker", "--finalizer", "example.com/drain", "--yes"}
	if warned := sh.Exits(t, 2, "kubectl-owner", unstick...).Stderr; !strings.Contains(warned, "webhook key.example.com") {
		t.Errorf("unstick does not name the webhook:\n%s", warned)
	}
	c.Delete(t, configuration, metav1.DeletePropagationBackground)
	testcluster.Eventually(t, func() error {
		if result := sh.Run(t, "kubectl-owner", unstick...); result.Code != 0 {
			return errors.New(result.Stdout)
		}
		return nil
	})
}
