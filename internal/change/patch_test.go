package change_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/change/journal"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

func TestAllEditsAreOneRequestAndUndoRestoresThem(t *testing.T) {
	w := newWorld(t)
	owner, child := w.configMap("owner"), w.configMap("child")
	var p plan.Plan
	p.Patch(child, "own").SetOwners(ownedBy(owner))
	p.Patch(child, "mark").SetLabel("x.io/move", "").SetLabel("b", "2").SetAnnotation("x.io/note", `<a & "b">`)
	result := w.apply(&p, "done")

	same(t, w.requests, map[string]int{http.MethodPatch: 1})
	same(t, w.now(child).GetOwnerReferences(), ownedBy(owner))
	same(t, w.now(child).GetLabels(), map[string]string{"x.io/move": "", "b": "2"})
	same(t, w.now(child).GetAnnotations(), map[string]string{"x.io/note": `<a & "b">`})

	w.undo(result, "done")
	undone := w.now(child)
	same(t, len(undone.GetOwnerReferences())+len(undone.GetLabels())+len(undone.GetAnnotations()), 0)
	same(t, w.undo(result).Refused, 0)
}

func TestIntentIsJournalledBeforeTheWrite(t *testing.T) {
	w := newWorld(t)
	var seen []string
	w.intercept = func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		runs, _, _ := journal.List(w.options.JournalDir)
		for _, entry := range runs[0].Entries {
			seen = append(seen, entry.Object.Name)
		}
		return next.RoundTrip(r)
	}
	w.apply(labelAll(w.configMap("one")), "done")
	same(t, seen, []string{"one"})
}

func TestNothingIsWrittenWithoutAJournal(t *testing.T) {
	w := newWorld(t)
	w.options.JournalDir = filepath.Join(w.options.JournalDir, "file")
	w.must(os.WriteFile(w.options.JournalDir, nil, 0o600))
	if _, err := w.client.Apply(t.Context(), labelAll(w.configMap("one")), w.options); err == nil {
		t.Fatal("no error")
	}
	same(t, len(w.requests), 0)
}

func TestConcurrentWriter(t *testing.T) {
	for _, test := range []struct {
		name, theirs, want string
		unchanged          bool
		labels, undone     map[string]string
	}{
		{"makes the map first", `{"b":"2"}`, "done", false, map[string]string{"a": "1", "b": "2"}, map[string]string{"b": "2"}},
		{"sets another value", `{"a":""}`, "skipped: someone else has changed metadata.labels.a", false, map[string]string{"a": ""}, map[string]string{"a": ""}},
		{"sets the same value", `{"a":"1"}`, "done: already so", false, map[string]string{"a": "1"}, map[string]string{"a": "1"}},
		{"touches what must be unchanged", `{"b":"2"}`, "skipped: since it was read", true, map[string]string{"b": "2"}, map[string]string{"b": "2"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			w := newWorld(t)
			o := w.configMap("one")
			p := labelAll(o)
			p.Changes()[0].Unchanged = test.unchanged
			w.meddle(o, `{"metadata":{"labels":`+test.theirs+`}}`)
			result := w.apply(p, test.want)
			same(t, w.now(o).GetLabels(), test.labels)

			_, err := w.client.Apply(t.Context(), w.planUndo(result).Plan, w.options)
			w.must(err)
			same(t, w.now(o).GetLabels(), test.undone)
		})
	}
}

func TestAnnotationsThatWereNotReadSurvive(t *testing.T) {
	w := newWorld(t)
	o := w.load("apiVersion: v1, kind: ConfigMap, metadata: {name: one, annotations: {theirs: kept}}")
	var p plan.Plan
	p.Patch(o, "test").SetAnnotation("ours", "new")
	w.apply(&p, "done")
	same(t, w.now(o).GetAnnotations(), map[string]string{"theirs": "kept", "ours": "new"})
}

func TestObjectReplacedBetweenPlanAndApply(t *testing.T) {
	w := newWorld(t)
	recreated, gone, untouched := w.configMap("recreated"), w.configMap("gone"), w.configMap("untouched")
	p := labelAll(recreated, gone, untouched)
	w.remove(recreated)
	w.remove(gone)
	w.configMap("recreated")
	w.apply(p, "skipped: created again", "skipped: no longer exists", "done")
	same(t, len(w.now(recreated).GetLabels()), 0)
}

func TestForbiddenPatchFailsAlone(t *testing.T) {
	w := newWorld(t)
	w.connect(w.cluster.User(t, testcluster.Grant{Namespace: w.namespace, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{"mine"}, Verbs: []string{"get", "patch"}},
	}}).Config)
	result := w.apply(labelAll(w.configMap("theirs"), w.configMap("mine")), "failed: forbidden", "done")
	same(t, len(w.undo(result, "done").Gaps), 0)

	cluster, err := w.client.Identify(t.Context())
	w.must(err)
	same(t, cluster.UID, "")
}

func TestInvalidValueIsReportedAndNotSentAgain(t *testing.T) {
	w := newWorld(t)
	var p plan.Plan
	p.Patch(w.configMap("one"), "test").SetLabel("a", "not valid")
	w.apply(&p, `failed: Invalid value: "not valid"`)
	same(t, w.requests[http.MethodPatch], 1)
}

// webhook has the real API server ask answer about each update of the object, until the test ends.
func (w *world) webhook(o *inventory.Object, answer func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse) {
	asked := make(chan struct{}, 1)
	server := httptest.NewTLSServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		_ = json.NewDecoder(r.Body).Decode(&review)
		response := admissionv1.AdmissionResponse{Allowed: true}
		if review.Request.Name == o.Name {
			response = answer(review.Request)
		}
		response.UID, review.Response = review.Request.UID, &response
		_ = json.NewEncoder(out).Encode(review)
		select {
		case asked <- struct{}{}:
		default:
		}
	}))
	w.t.Cleanup(server.Close)
	authority, err := json.Marshal(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	w.must(err)
	w.load(fmt.Sprintf(`apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: %[1]s},
		webhooks: [{name: policy.example.com, admissionReviewVersions: [v1], sideEffects: None, timeoutSeconds: 30,
		clientConfig: {url: "%s", caBundle: %s}, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}},
		rules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [configmaps, secrets]}]}]`,
		w.namespace, server.URL, authority))
	probe := w.configMap("probe")
	testcluster.Eventually(w.t, func() error {
		w.meddle(probe, `{}`)
		if len(asked) == 0 {
			return os.ErrNotExist
		}
		return nil
	})
}

func TestWebhookRefusal(t *testing.T) {
	w := newWorld(t)
	frozen := w.configMap("frozen")
	w.webhook(frozen, func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
		return admissionv1.AdmissionResponse{Result: &metav1.Status{Message: "change freeze"}}
	})
	result := w.apply(labelAll(frozen, w.configMap("free")), "failed: denied the request: change freeze", "done")
	w.undo(result, "done")
}

func TestWebhookThatRevertsTheEditIsAFailure(t *testing.T) {
	w := newWorld(t)
	o := w.configMap("one")
	w.webhook(o, func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
		return admissionv1.AdmissionResponse{
			Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch), Patch: []byte(`[{"op":"remove","path":"/metadata/labels"}]`),
		}
	})
	w.apply(labelAll(o), "failed: kept an old value")
}

func TestUndoFindsWhatDefaultsMadeOfTheValue(t *testing.T) {
	w := newWorld(t)
	o := w.load("apiVersion: v1, kind: Service, metadata: {name: one}, spec: {clusterIP: None, ports: [{port: 80}]}")
	const stored = `[{"port":80,"protocol":"TCP","targetPort":80}]`
	var p plan.Plan
	p.Patch(o, "test").SetField([]string{"spec", "ports"}, []byte(stored), []byte(`[{"port":81}]`))
	w.undo(w.apply(&p, "done"), "done")
	body, err := w.now(o).MarshalJSON()
	w.must(err)
	var service struct {
		Spec struct{ Ports json.RawMessage }
	}
	w.must(json.Unmarshal(body, &service))
	same(t, string(service.Spec.Ports), stored)
}

func TestRemovingFinalizers(t *testing.T) {
	w := newWorld(t)
	last := w.load("apiVersion: v1, kind: ConfigMap, metadata: {name: last, finalizers: [x.io/a, x.io/b]}")
	other := w.load("apiVersion: v1, kind: ConfigMap, metadata: {name: other, finalizers: [x.io/a, x.io/b]}")
	w.remove(last)
	w.remove(other)
	var p plan.Plan
	p.Patch(last, "test").RemoveFinalizer("x.io/a").RemoveFinalizer("x.io/b")
	p.Patch(other, "test").RemoveFinalizer("x.io/a")
	result := w.apply(&p, "done", "done")

	same(t, w.now(last), nil)
	same(t, w.now(other).GetFinalizers(), []string{"x.io/b"})
	same(t, result.Undoable(), false)
	same(t, w.undo(result).Refused, 2)
}

func TestAnEditInsideAListIsUndone(t *testing.T) {
	w := newWorld(t)
	o := w.configMap("child")
	w.meddle(o, `{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"Pod","name":"a","uid":"a"},{"apiVersion":"v1","kind":"Pod","name":"b","uid":"b"}]}}`)
	names := func() string {
		owners := w.now(o).GetOwnerReferences()
		return owners[0].Name + owners[1].Name
	}
	var p plan.Plan
	p.Patch(o, "rename").SetField([]string{"metadata", "ownerReferences", "1", "name"}, []byte(`"b"`), []byte(`"c"`))
	result := w.apply(&p, "done")
	same(t, names(), "ac")
	w.undo(result, "done")
	same(t, names(), "ab")
}
