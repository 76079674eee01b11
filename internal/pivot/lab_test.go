package pivot

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	it "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/plan"
)

const (
	capi     = "cluster.x-k8s.io/v1beta2 "
	hostType = "metal3.io/v1alpha1 BareMetalHost"

	readyCluster = `status:
  initialization: {infrastructureProvisioned: true}
  conditions: [{type: ControlPlaneInitialized, status: "True"}]
`
	consumed = "consumerRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: Metal3Machine, name: m}"
)

// lab builds a management cluster, of which the namespace "lab" is to move.
type lab struct {
	*it.Builder
	t *testing.T
}

// newLab has those labels on the hosts' CRD.
func newLab(t *testing.T, hostLabels ...string) lab {
	l := lab{it.Cluster(t, PlanNeeds()...), t}
	l.Add("v1 Namespace lab")
	l.Serve("v1", "Secret", true)
	l.define(hostType, hostLabels...)
	for _, installed := range []string{capi + "Cluster", capi + "ClusterClass", capi + "Machine", "infrastructure." + capi + "Metal3Machine"} {
		l.define(installed, SeenLabel)
	}
	return l
}

func (l lab) define(typeName string, labels ...string) *inventory.Object {
	apiVersion, kind, _ := strings.Cut(typeName, " ")
	l.Serve(apiVersion, kind, true)
	var options []it.Option
	for _, label := range labels {
		options = append(options, it.Label(label, ""))
	}
	name := l.Catalog.ResourceName(inventory.Ref{APIVersion: apiVersion, Kind: kind}.Key().GroupKind)
	return l.Add("apiextensions.k8s.io/v1 CustomResourceDefinition "+name, options...)
}

func (l lab) cluster() *inventory.Object { return l.Add(capi+"Cluster lab/c", it.Body(readyCluster)) }

func hasTaken(host string) it.Option {
	return it.Body("metadata: {annotations: {" + hostAnnotation + ": lab/" + host + "}}")
}

// machine adds a Cluster, and returns the Metal3Machine "m" below it, which has taken that host.
func (l lab) machine(host string) *inventory.Object {
	return l.Add("infrastructure."+capi+"Metal3Machine lab/m", it.OwnedBy(l.cluster()), hasTaken(host))
}

type annotations map[string]string

type hostSpec struct {
	spec, status string
	annotations  annotations
}

func status(state string) string {
	return `{"lastUpdated":"2026-02-01T08:00:00Z","provisioning":{"state":"` + state + `"}}`
}

func (l lab) host(name string, h hostSpec, options ...it.Option) *inventory.Object {
	encoded, _ := json.Marshal(h.annotations)
	for key, value := range h.annotations {
		options = append(options, it.Annotation(key, value))
	}
	body := "metadata: {annotations: " + string(encoded) + "}\nspec: {" + h.spec + "}\nstatus: " + h.status
	return l.Add(hostType+" lab/"+name, append(options, it.Body(body))...)
}

// carried is a host that needs nothing but to be chosen.
func carried(spec string) hostSpec {
	return hostSpec{spec, status("provisioned"), annotations{PausedAnnotation: "", StatusAnnotation: status("provisioned")}}
}

var inLab = Request{Namespace: "lab", Scope: OnCRDs}

func (l lab) assess() Assessment { return Assess(l.Inventory, nil, inLab) }

func (l lab) prepare(request Request) Preparation {
	l.t.Helper()
	prepared, err := Prepare(l.Inventory, nil, request)
	if err != nil {
		l.t.Fatal(err)
	}
	return prepared
}

// found reads "error host-busy a" for each finding, sorted.
func found(t *testing.T, findings []finding.Finding) []string {
	t.Helper()
	var lines []string
	for _, f := range findings {
		if !slices.ContainsFunc(slices.Concat(Checks, AuditChecks), func(c finding.Check) bool {
			return c.Name == f.Check && strings.Contains(c.Severity, string(f.Severity))
		}) {
			t.Errorf("no check %s is listed with the severity %s", f.Check, f.Severity)
		}
		lines = append(lines, string(f.Severity)+" "+f.Check+" "+f.Object.Name)
	}
	return slices.Sorted(slices.Values(lines))
}

// edits reads "a +paused -move" for each change, in the plan's order, less the record.
func edits(p *plan.Plan) []string {
	var lines []string
	for _, c := range p.Changes() {
		line := c.Object.Name
		for _, edit := range c.Edits {
			key := edit.Path[len(edit.Path)-1]
			sign := map[bool]string{true: " -", false: " +"}[edit.New == nil]
			if key != RecordAnnotation {
				line += sign + strings.Replace(key[strings.LastIndex(key, "/")+1:], SeenLabel, "seen", 1)
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
