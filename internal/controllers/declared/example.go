package declared

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Example is a small cluster, a delete, and what the rules should make of it.
type Example struct {
	Title   scalar      `yaml:"name" required:""`
	Objects []yaml.Node `yaml:"objects" required:"" doc:"The whole cluster, as manifests. An owner reference needs only kind and name."`
	Delete  []string    `yaml:"delete" required:"" doc:"What is deleted, each as Kind/name."`
	Cascade string      `yaml:"cascade" enum:"background,foreground,orphan"`
	Expect  Expectation `yaml:"expect" required:"" doc:"All that follows. An object that is not named here must be kept."`
}

// Expectation is the whole answer to an example.
type Expectation struct {
	Deleted      []string `yaml:"deleted" doc:"Each as Kind/name. What delete names need not be repeated."`
	MayBeDeleted []string `yaml:"mayBeDeleted"`
	Recreated    []string `yaml:"recreated"`
	Stuck        []string `yaml:"stuck"`
	Destroys     []string `yaml:"destroys" doc:"What is destroyed outside the cluster, such as database."`
	MayDestroy   []string `yaml:"mayDestroy"`
	Says         []string `yaml:"says" doc:"Words that the answer holds."`
	Incomplete   bool     `yaml:"incomplete" doc:"The answer has a gap."`
}

// Name is the example's name.
func (x Example) Name() string { return x.Title.text }

// Line is where it starts in its file.
func (x Example) Line() int { return x.Title.line }

// Build makes the example's cluster, with the needs' details, and its requests.
func (x Example) Build(needs []inventory.Need) (*inventory.Inventory, []graph.Delete, error) {
	inv, byName := inventory.New(time.Now()), map[string]*inventory.Object{}
	inv.Catalog.Discovered = true
	for _, node := range x.Objects {
		o, err := exampleObject(&node, needs)
		if err == nil && byName[string(o.UID)] != nil {
			err = errors.New("there is another " + string(o.UID))
		}
		if err != nil {
			return nil, nil, fmt.Errorf("the object at line %d: %w", node.Line, err)
		}
		byName[string(o.UID)] = o
		inv.Add(o)
		inv.Cover(inventory.Scope{GroupKind: o.GroupKind()})
		_, group, _ := strings.Cut(inv.Catalog.ResourceName(o.GroupKind()), ".")
		inv.Catalog.Add(inventory.Resource{
			Group: o.Type.Group, Kind: o.Type.Kind, Plural: strings.TrimSuffix(inv.Catalog.ResourceName(o.GroupKind()), "."+group),
			Namespaced: o.Namespace != "", Versions: []string{o.Type.Version}, Verbs: []string{"delete", "list", "watch"},
		})
	}
	for _, o := range inv.Objects() {
		for i, ref := range o.Owners {
			owner := byName[ref.Kind+"/"+ref.Name]
			if owner == nil {
				return nil, nil, fmt.Errorf("%s has an owner, %s/%s, that is not among the objects", o.UID, ref.Kind, ref.Name)
			}
			o.Owners[i].UID, o.Owners[i].APIVersion = owner.UID, owner.Ref().APIVersion
		}
	}
	policy := map[string]metav1.DeletionPropagation{
		"background": metav1.DeletePropagationBackground, "foreground": metav1.DeletePropagationForeground, "orphan": metav1.DeletePropagationOrphan,
	}[cmp.Or(x.Cascade, "background")]
	if policy == "" || len(x.Delete) == 0 {
		return nil, nil, errors.New("it needs delete, and its cascade can be background, foreground or orphan")
	}
	deletes := make([]graph.Delete, len(x.Delete))
	for i, name := range x.Delete {
		if deletes[i] = (graph.Delete{Object: byName[name], Policy: policy}); byName[name] == nil {
			return nil, nil, fmt.Errorf("%s is not among the objects; write it as Kind/name", name)
		}
	}
	return inv, deletes, nil
}

// exampleObject has "Kind/name" for its UID.
func exampleObject(node *yaml.Node, needs []inventory.Need) (*inventory.Object, error) {
	var manifest map[string]any
	if err := node.Decode(&manifest); err != nil {
		return nil, errors.New("it is not a manifest")
	}
	body, err := json.Marshal(manifest)
	if err != nil {
		return nil, errors.New("it has a key that is not a string")
	}
	header, err := inventory.Fields[metav1.PartialObjectMetadata](body)
	if err != nil {
		return nil, err
	}
	if header.APIVersion == "" || header.Kind == "" || header.Name == "" {
		return nil, errors.New("it needs apiVersion, kind and metadata.name")
	}
	header.UID = types.UID(header.Kind + "/" + header.Name)
	o := inventory.NewObject(new(header.GroupVersionKind()), &header.ObjectMeta)
	for _, need := range needs {
		if need.Applies(o) {
			if err := need.Collect(o, body); err != nil {
				return nil, err
			}
		}
	}
	return o, nil
}
