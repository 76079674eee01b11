package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/kubectl-owner/kubectl-owner/internal/audit"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/repair"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// Repaired is manifests that are ready to apply, and an audit of them.
type Repaired struct {
	*Audited
	*repair.Mended
}

// AuditManifests says what would become of the files' objects if they were applied now.
func AuditManifests(ctx context.Context, from source.Source, r RestoreRequest) (*Audited, error) {
	m, err := simulateApply(ctx, from, r)
	if err != nil {
		return nil, err
	}
	return m.audit(), nil
}

// RepairManifests mends the files' references for this cluster.
func RepairManifests(ctx context.Context, from source.Source, r RestoreRequest, orphans repair.Orphans) (*Repaired, error) {
	m, err := simulateApply(ctx, from, r)
	if err != nil {
		return nil, err
	}
	bodies := make([]json.RawMessage, len(m.documents))
	for i, document := range m.documents {
		bodies[i] = document.JSON
	}
	mended, err := m.applied.Mend(bodies, r.Checks, orphans)
	if err != nil {
		return nil, err
	}
	return &Repaired{m.audit(), mended}, nil
}

// manifests are the files of a restore, and the cluster as it would be with them.
type manifests struct {
	RestoreRequest
	// documents are those selected, in order; their objects have been placed.
	documents []dump.Document
	cluster   *source.Reading
	applied   *repair.Applied
	matched   string
}

func simulateApply(ctx context.Context, from source.Source, r RestoreRequest) (*manifests, error) {
	needs := append(slices.Clone(predict.Needs), audit.TokenDetail.Need)
	var documents []dump.Document
	err := dump.Walk(r.Files, from.Stdin, func(document dump.Document) error {
		document.Object.UID = ""
		documents = append(documents, document)
		for _, need := range needs {
			if need.Applies(document.Object) {
				_ = need.Collect(document.Object, document.JSON) // the API server will say what is wrong with it
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	discovered, err := from.Discover(ctx, "")
	if err != nil {
		return nil, err
	}
	own := inventory.New(time.Now())
	own.Catalog = discovered.Catalog
	coming, err := kindsToCome(&own.Catalog, documents)
	if err != nil {
		return nil, err
	}
	if err := r.place(objectsOf(documents), &own.Catalog); err != nil {
		return nil, err
	}
	// As in an apply, the last document of one name is the one that counts.
	for _, document := range slices.Backward(documents) {
		if own.Get(document.Object.Key()) == nil {
			own.Add(document.Object)
		}
	}
	m := &manifests{RestoreRequest: r}
	chosen, err := r.selectIn(own)
	if err != nil {
		return nil, err
	}
	m.documents = slices.DeleteFunc(documents, func(d dump.Document) bool {
		return own.Get(d.Object.Key()) != d.Object || !chosen.Has(d.Object.Key(), d.Object.Labels)
	})
	if len(m.documents) == 0 {
		return nil, errors.New("none of the files' objects could be matched by the arguments, -n and -l")
	}

	objects := objectsOf(m.documents)
	if m.cluster, err = readAround(ctx, from, objects); err != nil {
		return nil, err
	}
	for _, resource := range coming {
		m.cluster.Catalog.Add(resource)
		m.cluster.Cover(inventory.Scope{GroupKind: resource.GroupKind()})
	}
	simulate := func() { m.applied = repair.SimulateApply(m.cluster.Inventory, objects) }
	if _, err := predictAfter(ctx, m.cluster, simulate, func(model *predict.Model) (*audit.Result, error) {
		return m.applied.Audit(model, r.Checks), nil
	}); err != nil {
		return nil, err
	}
	m.matched, err = describeMissingNamespaces(m.cluster.Inventory, objects)
	return m, err
}

func objectsOf(documents []dump.Document) []*inventory.Object {
	objects := make([]*inventory.Object, len(documents))
	for i, document := range documents {
		objects[i] = document.Object
	}
	return objects
}

// kindsToCome adds to the catalog the kinds that are not served now, but will be
// once the documents are applied: those of their CRDs, and their own.
func kindsToCome(catalog *inventory.Catalog, documents []dump.Document) (coming []inventory.Resource, err error) {
	add := func(resource inventory.Resource) {
		if catalog.Resource(resource.GroupKind()) == nil && !catalog.GroupFailed(resource.Group) {
			catalog.Add(resource)
			coming = append(coming, resource)
		}
	}
	for _, document := range documents {
		if document.Object.GroupKind() == graph.CRD {
			defined, _, err := dump.Read([]string{"-"}, dump.Options{Stdin: bytes.NewReader(document.JSON)})
			if err != nil {
				return nil, err
			}
			for _, resource := range defined.Catalog.Resources() {
				add(*resource)
			}
		}
	}
	for _, o := range objectsOf(documents) {
		plural, _ := meta.UnsafeGuessKindToResource(*o.Type)
		add(inventory.Resource{
			Group: o.Type.Group, Kind: o.Type.Kind, Plural: plural.Resource, Namespaced: o.Namespace != "", Versions: []string{o.Type.Version},
		})
	}
	return coming, nil
}

// describeMissingNamespaces counts the objects whose namespace is neither in the cluster nor in the files.
func describeMissingNamespaces(applied *inventory.Inventory, objects []*inventory.Object) (string, error) {
	var lacking []string // a namespace for each such object
	for _, o := range objects {
		if o.Namespace != "" && applied.ProvesAbsent(inventory.Key{GroupKind: graph.Namespace, Name: o.Namespace}) {
			lacking = append(lacking, o.Namespace)
		}
	}
	why := "the cluster has no namespace " + text.List(slices.Compact(slices.Sorted(slices.Values(lacking))), namesInANote) + ", so create that first"
	return describeMatches(len(lacking), len(objects), "files' "+text.Count(len(objects), "object"), why)
}

// audit covers the manifests alone, and has only the gaps that bear on them.
func (m *manifests) audit() *Audited {
	result := m.applied.Audit(predict.New(m.cluster.Inventory), m.Checks)
	for i, f := range result.Findings {
		flags := []string{"--against-cluster"}
		if f.Check == audit.OwnerMissing {
			flags = append(flags, "--orphans=keep")
		}
		if f.Remedy != "" || f.Check == audit.VolumeReleased { // a remedy so far names a live object
			result.Findings[i].Remedy = m.Command("fix", "-f", flags...)
		}
	}
	own := inventory.New(m.cluster.ReadAt)
	own.Cluster = m.cluster.Cluster
	for _, document := range m.documents {
		own.Add(document.Object)
	}
	return &Audited{
		Answer:    answerOn(own, result.Findings, result.Gaps...),
		Namespace: m.Namespace, Resources: len(own.Kinds()), Matched: m.matched,
	}
}
