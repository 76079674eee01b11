package pivot

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

const (
	expectedAPIVersion = "kubectl-owner/v1"
	expectedKind       = "PivotExpectation"
	expectedVersion    = 1
)

// Expected is the list that preparing saves, and that a move is verified against. It holds names, states and times alone.
type Expected struct {
	APIVersion string             `json:"apiVersion"`
	Kind       string             `json:"kind"`
	Version    int                `json:"formatVersion"`
	SavedAt    time.Time          `json:"savedAt"`
	Source     *inventory.Cluster `json:"source,omitempty"`
	Namespace  string             `json:"namespace"`
	// NamespaceUID tells this namespace from an earlier one of its name.
	NamespaceUID types.UID      `json:"namespaceUID,omitempty"`
	Hosts        []ExpectedHost `json:"hosts"`
	// Others are the objects of --crd kinds.
	Others []ExpectedObject `json:"others,omitempty"`
}

// ExpectedObject must be on the target after the move.
type ExpectedObject struct {
	Object inventory.Ref `json:"object"`
	// Shared says that it is meant to be on the source too.
	Shared bool `json:"shared,omitempty"`
}

// ExpectedHost is a host with all that it needs.
type ExpectedHost struct {
	ExpectedObject
	State string           `json:"state"`
	Needs []ExpectedObject `json:"needs"`
	// History is absent from a list that an earlier release saved.
	History *History `json:"history,omitempty"`
	// Departed says that it had left the source when the namespace was last prepared.
	Departed bool `json:"departed,omitempty"`
}

func expect(m *move, hosts []*host, request Request) Expected {
	e := Expected{
		APIVersion: expectedAPIVersion, Kind: expectedKind, Version: expectedVersion,
		SavedAt: m.inv.ReadAt.Truncate(time.Second), Source: m.inv.Cluster,
		Namespace: m.namespace, NamespaceUID: m.namespaceUID(), Hosts: []ExpectedHost{},
	}
	entry := func(o *inventory.Object) ExpectedObject {
		return ExpectedObject{Object: o.Ref(), Shared: o.Namespace != m.namespace || m.moves(o) && !m.removes(o)}
	}
	for _, h := range hosts {
		expected := ExpectedHost{ExpectedObject: entry(h.Object), State: h.State, History: &h.History, Needs: []ExpectedObject{}}
		for _, need := range h.needs {
			expected.Needs = append(expected.Needs, entry(need))
		}
		e.Hosts = append(e.Hosts, expected)
	}
	for _, kind := range request.Kinds {
		for _, o := range m.local(kind) {
			e.Others = append(e.Others, entry(o))
		}
	}
	return e
}

// Succeed is the list to save over an earlier one. It keeps the hosts that have since left the
// source, and other kinds' objects that still move, so that preparing again after a move, or
// half of one, or without --crd, does not shrink what is verified.
func (p Preparation) Succeed(earlier Expected) Expected {
	e := p.Expected
	if earlier.Namespace != e.Namespace || earlier.NamespaceUID != e.NamespaceUID {
		return e
	}
	if len(e.Hosts) == 0 && len(e.Others) == 0 {
		return earlier
	}
	listed := map[string]bool{}
	for _, h := range e.Hosts {
		listed[h.Object.Name] = true
	}
	e.Hosts = slices.Clone(e.Hosts)
	for _, h := range earlier.Hosts {
		if !listed[h.Object.Name] {
			h.Departed = h.Departed || len(listed) > 0
			e.Hosts = append(e.Hosts, h)
		}
	}
	e.Others = slices.Concat(e.Others, p.stillMoving(earlier.Others))
	slices.SortFunc(e.Hosts, func(a, b ExpectedHost) int { return inventory.CompareRefs(a.Object, b.Object) })
	return e
}

// stillMoving picks those of the objects that move, and that the new list lacks.
func (p Preparation) stillMoving(objects []ExpectedObject) []ExpectedObject {
	wanted := map[inventory.Key]bool{}
	for _, v := range p.Objects {
		wanted[v.Object.Key()] = v.Moves || v.Unknown
	}
	for _, o := range p.Expected.Others {
		delete(wanted, o.Object.Key())
	}
	return slices.DeleteFunc(slices.Clone(objects), func(o ExpectedObject) bool { return !wanted[o.Object.Key()] })
}

// ErrNotExpected is the error for a file that is something else.
var ErrNotExpected = errors.New("it is not a list of hosts saved by kubectl pivot-prepare")

// ParseExpected reads a saved list.
func ParseExpected(data []byte) (Expected, error) {
	var e Expected
	err := json.Unmarshal(data, &e)
	switch {
	case e.Kind == expectedKind && e.Version > expectedVersion:
		return e, fmt.Errorf("it has format version %d, and this release reads %d: upgrade the plugin", e.Version, expectedVersion)
	case err != nil:
		return e, fmt.Errorf("%w: %w", ErrNotExpected, err)
	case e.Kind != expectedKind || e.Version < 1 || e.Namespace == "" || e.Hosts == nil:
		return e, ErrNotExpected
	case slices.ContainsFunc(e.objects(), func(o ExpectedObject) bool {
		return o.Object.Kind == "" || o.Object.APIVersion == "" || o.Object.Name == ""
	}):
		return e, errors.New("an entry lacks its apiVersion, kind or name")
	}
	return e, nil
}

func (e Expected) objects() []ExpectedObject {
	objects := slices.Clone(e.Others)
	for _, h := range e.Hosts {
		objects = append(append(objects, h.ExpectedObject), h.Needs...)
	}
	return objects
}

// TargetScopes lists what Verify reads of the target.
func (e Expected) TargetScopes() []inventory.Scope {
	scopes := e.Scopes()
	for _, kind := range machineKinds {
		scopes = withScope(scopes, inventory.Key{GroupKind: kind, Namespace: e.Namespace})
	}
	return scopes
}

// Scopes lists what Verify reads of the source.
func (e Expected) Scopes() []inventory.Scope {
	scopes := []inventory.Scope{{GroupKind: HostKind, Namespace: e.Namespace}}
	for _, o := range e.objects() {
		scopes = withScope(scopes, o.Object.Key())
	}
	return scopes
}
