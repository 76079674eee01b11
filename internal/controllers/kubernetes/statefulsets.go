package kubernetes

import (
	"encoding/json"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

var statefulSetKind = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}

var statefulSets = controller.Controller{
	Name: "statefulset-controller", Details: []inventory.Need{claimTemplatesDetail.Need},
	Kinds: []schema.GroupKind{statefulSetKind},
	Effects: func(e *controller.Effects, set *inventory.Object) {
		templates, _ := controller.Read(e, claimTemplatesDetail, set)
		for _, template := range templates {
			stem := inventory.Key{Namespace: set.Namespace, Name: template + "-" + set.Name + "-"}
			e.Leaves = append(e.Leaves, numberedClaims.Of(e.View)[stem]...)
		}
	},
}

// claimTemplatesDetail is the names of a StatefulSet's claim templates.
var claimTemplatesDetail = inventory.NewDetail(inventory.Need{Name: "claim-templates", Kinds: []schema.GroupKind{statefulSetKind}},
	func(body []byte) (names []string, err error) {
		var set struct {
			Spec struct {
				VolumeClaimTemplates []struct{ Metadata struct{ Name string } }
			}
		}
		err = json.Unmarshal(body, &set)
		for _, template := range set.Spec.VolumeClaimTemplates {
			names = append(names, template.Metadata.Name)
		}
		return names, err
	})

// numberedClaims are the claims whose names end in an ordinal, by what comes before it. The
// controller knows a set's claims by their names alone: TEMPLATE-SET-ORDINAL.
var numberedClaims = controller.Index[map[inventory.Key][]*inventory.Object]{
	Build: func(g *graph.Graph) map[inventory.Key][]*inventory.Object {
		claims := map[inventory.Key][]*inventory.Object{}
		for _, claim := range g.Inventory().OfKind(graph.Claim) {
			dash := strings.LastIndexByte(claim.Name, '-')
			if _, err := strconv.Atoi(claim.Name[dash+1:]); err == nil {
				stem := inventory.Key{Namespace: claim.Namespace, Name: claim.Name[:dash+1]}
				claims[stem] = append(claims[stem], claim)
			}
		}
		return claims
	},
}
