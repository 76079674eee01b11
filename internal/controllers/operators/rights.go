package operators

import (
	"cmp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/rbac"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// An operator's role names its own API group, and lets it write the status or the finalizers of its kinds, which a
// mere user of those kinds has no need to. A role for all groups, such as cluster-admin, says nothing.

var (
	account        = schema.GroupKind{Kind: rbacv1.ServiceAccountKind}
	binding        = schema.GroupKind{Group: rbacv1.GroupName, Kind: "RoleBinding"}
	clusterBinding = schema.GroupKind{Group: rbacv1.GroupName, Kind: "ClusterRoleBinding"}
)

// grant is what a role or a binding says of operators.
type grant struct {
	// Operates are resources as "PLURAL.GROUP", where the plural may be "*".
	Operates []string         `json:"operates,omitempty"`
	RoleRef  rbacv1.RoleRef   `json:"roleRef,omitzero"`
	Accounts []rbacv1.Subject `json:"accounts,omitempty"`
}

var grantDetail = inventory.NewDetail(inventory.Need{Name: "operator-rights", Kinds: rbac.Kinds}, func(body []byte) (grant, error) {
	object, err := inventory.Fields[rbac.Grant](body)
	g := grant{RoleRef: object.RoleRef, Accounts: slices.DeleteFunc(object.Subjects, func(s rbacv1.Subject) bool { return s.Kind != account.Kind })}
	for _, rule := range object.Rules {
		if !slices.ContainsFunc(rule.Verbs, func(verb string) bool { return verb == "update" || verb == "patch" || verb == rbacv1.VerbAll }) {
			continue
		}
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				plural, part, _ := strings.Cut(resource, "/")
				if controller.IsCustom(schema.GroupKind{Group: group}) && (part == "status" || part == "finalizers" || resource == rbacv1.ResourceAll) {
					g.Operates = append(g.Operates, plural+"."+group)
				}
			}
		}
	}
	return g, err
})

func (g grant) operates(r *inventory.Resource) bool {
	return slices.Contains(g.Operates, r.Name()) || slices.Contains(g.Operates, "*."+r.Group)
}

// right is a role that a service account has in one namespace or, with none, in all.
type right struct {
	account   inventory.Key
	role      *inventory.Object
	namespace string
}

type rights struct {
	all       []right
	byAccount map[inventory.Key][]right
	unread    []*inventory.Object
}

var rightsIndex = controller.Index[rights]{Build: func(g *graph.Graph) rights {
	inv, ix := g.Inventory(), rights{byAccount: map[inventory.Key][]right{}}
	for _, o := range slices.Concat(inv.OfKind(clusterBinding), inv.OfKind(binding)) {
		bound, collected := grantDetail.Of(o)
		if !collected {
			ix.unread = append(ix.unread, o)
		}
		key := inventory.Key{GroupKind: schema.GroupKind{Group: rbacv1.GroupName, Kind: bound.RoleRef.Kind}, Name: bound.RoleRef.Name}
		if key.Kind == "Role" {
			key.Namespace = o.Namespace
		}
		for _, s := range bound.Accounts {
			if r := (right{inventory.Key{GroupKind: account, Namespace: cmp.Or(s.Namespace, o.Namespace), Name: s.Name}, inv.Get(key), o.Namespace}); r.role != nil {
				ix.all, ix.byAccount[r.account] = append(ix.all, r), append(ix.byAccount[r.account], r)
			}
		}
	}
	return ix
}}

func rightsOf(e *controller.Effects) rights {
	ix := rightsIndex.Of(e.View)
	if len(ix.unread) > 0 {
		e.Lacks = append(e.Lacks, controller.Lack{Objects: ix.unread, Need: grantDetail.Need, Harmless: true})
	}
	return ix
}

// Of guesses the operator of a custom resource's kind in its namespace, or returns nil.
func Of(e *controller.Effects, o *inventory.Object) *controller.Operator {
	resource := e.Inventory.Catalog.Resource(o.GroupKind())
	if resource == nil || !controller.IsCustom(o.GroupKind()) {
		return nil
	}
	operator, seen, certain := &controller.Operator{Guessed: true}, map[inventory.Key]bool{}, true
	var accounts []string
	for _, r := range rightsOf(e).all {
		if r.namespace != "" && r.namespace != o.Namespace || seen[r.account] {
			continue
		}
		if role, _ := controller.ReadIf(false, e, grantDetail, r.role); role.operates(resource) {
			workloads, whole := runningAs(e, r.account)
			operator.Workloads, certain = append(operator.Workloads, workloads...), certain && whole
			seen[r.account], accounts = true, append(accounts, r.account.Namespace+"/"+r.account.Name)
		}
	}
	if len(accounts) == 0 || !certain {
		return nil
	}
	// An operator that deploys another for the kind, as Strimzi does for topics, has those rights only to pass them on.
	if deployed := slices.DeleteFunc(slices.Clone(operator.Workloads), func(w *inventory.Object) bool {
		return !slices.ContainsFunc(w.Owners, func(ref metav1.OwnerReference) bool {
			return strings.HasPrefix(ref.APIVersion, o.Type.Group+"/") && ref.Kind != o.Type.Kind
		})
	}); len(deployed) > 0 {
		operator.Workloads = deployed
	}
	if len(operator.Workloads) == 0 {
		operator.Missing = "no workload runs as the service account that manages " + resource.Name() + ", " + text.List(accounts, 3)
	}
	return operator
}

// runningAs lists the workloads that have the service account, and says whether those are all.
func runningAs(e *controller.Effects, account inventory.Key) (workloads []*inventory.Object, whole bool) {
	whole = true
	for _, kind := range WorkloadKinds {
		whole = e.Hint(inventory.Scope{GroupKind: kind, Namespace: account.Namespace}) && whole
		for _, o := range e.Inventory.OfKind(kind) {
			if o.Namespace != account.Namespace {
				continue
			}
			w, collected := controller.ReadIf(false, e, WorkloadDetail, o)
			if whole = whole && collected; w.Account == account.Name {
				workloads = append(workloads, o)
			}
		}
	}
	return workloads, whole
}

// Operated guesses the kinds of which a workload is an operator, each with its namespace if it is so in only one.
func Operated(e *controller.Effects, workload *inventory.Object) (scopes []inventory.Scope) {
	custom := controller.Once(e.View, "custom resources", nil, func() []*inventory.Resource {
		return slices.DeleteFunc(slices.Clone(e.Inventory.Catalog.Resources()), func(r *inventory.Resource) bool { return !controller.IsCustom(r.GroupKind()) })
	})
	if len(custom) == 0 {
		return nil
	}
	// An operator has an account of its own, so most workloads cost no look at the roles.
	w, collected := controller.ReadIf(false, e, WorkloadDetail, workload)
	if !collected || w.Account == "default" {
		return nil
	}
	for _, r := range rightsOf(e).byAccount[inventory.Key{GroupKind: account, Namespace: workload.Namespace, Name: w.Account}] {
		role, _ := controller.ReadIf(false, e, grantDetail, r.role)
		for _, resource := range custom {
			if role.operates(resource) {
				scopes = append(scopes, inventory.Scope{GroupKind: resource.GroupKind(), Namespace: r.namespace})
			}
		}
	}
	return scopes
}
