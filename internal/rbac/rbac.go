// Package rbac decides what a service account may delete, by the roles and bindings that it is given.
// It does no I/O, and imports only the values.
package rbac

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Kinds are those of roles and bindings.
var Kinds = []schema.GroupKind{
	{Group: rbacv1.GroupName, Kind: "Role"}, {Group: rbacv1.GroupName, Kind: "ClusterRole"},
	{Group: rbacv1.GroupName, Kind: "RoleBinding"}, {Group: rbacv1.GroupName, Kind: "ClusterRoleBinding"},
}

// Grant is what a role or a binding says of deletes by service accounts.
type Grant struct {
	Rules    []rbacv1.PolicyRule `json:"rules,omitempty"`
	RoleRef  rbacv1.RoleRef      `json:"roleRef,omitzero"`
	Subjects []rbacv1.Subject    `json:"subjects,omitempty"`
}

// Detail is a live object's Grant.
var Detail = inventory.NewDetail(inventory.Need{Name: "delete-rights", Kinds: Kinds}, Read)

// Read reduces a role or a binding, given as JSON.
func Read(body []byte) (Grant, error) {
	var object struct {
		Grant
		AggregationRule *rbacv1.AggregationRule
		Metadata        struct{ UID string }
	}
	if json.Unmarshal(body, &object) != nil {
		return Grant{}, errors.New("a field of its rules or subjects has the wrong type")
	}
	g := object.Grant
	if object.AggregationRule != nil && object.Metadata.UID == "" {
		// Its rules are filled in only once it exists.
		all := []string{rbacv1.ResourceAll}
		g.Rules = []rbacv1.PolicyRule{{Verbs: all, APIGroups: all, Resources: all}}
	}
	g.Rules = slices.DeleteFunc(g.Rules, func(rule rbacv1.PolicyRule) bool {
		return !slices.ContainsFunc(rule.Verbs, func(verb string) bool {
			return verb == "delete" || verb == "deletecollection" || verb == rbacv1.VerbAll
		})
	})
	g.Subjects = slices.DeleteFunc(g.Subjects, func(s rbacv1.Subject) bool {
		return s.Kind != rbacv1.ServiceAccountKind && !strings.HasPrefix(s.Name, "system:")
	})
	return g, nil
}

// Grants are by role or binding. One name has two if it is about to change, and both then count.
type Grants map[inventory.Key][]Grant

// Deletable lists what the service account may delete, as in "persistentvolumeclaims in namespace shop".
func (all Grants) Deletable(namespace, account string) []string {
	var rights []string
	for key, grants := range all {
		for _, binding := range grants {
			if !slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool { return includes(s, key.Namespace, namespace, account) }) {
				continue
			}
			role := inventory.Key{GroupKind: schema.GroupKind{Group: rbacv1.GroupName, Kind: binding.RoleRef.Kind}, Name: binding.RoleRef.Name}
			if role.Kind == "Role" {
				role.Namespace = key.Namespace
			}
			for _, grant := range all[role] {
				for _, rule := range grant.Rules {
					rights = append(rights, describe(rule, key.Namespace)...)
				}
			}
		}
	}
	slices.Sort(rights)
	return slices.Compact(rights)
}

func includes(s rbacv1.Subject, bindingNamespace, namespace, account string) bool {
	switch s.Kind {
	case rbacv1.ServiceAccountKind:
		return s.Name == account && cmp.Or(s.Namespace, bindingNamespace) == namespace
	case rbacv1.UserKind:
		return s.Name == "system:serviceaccount:"+namespace+":"+account
	default:
		return slices.Contains([]string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + namespace}, s.Name)
	}
}

func describe(rule rbacv1.PolicyRule, namespace string) (rights []string) {
	where := " anywhere"
	if namespace != "" {
		where = " in namespace " + namespace
	}
	if len(rule.ResourceNames) > 0 {
		where = " named " + strings.Join(rule.ResourceNames, " or ") + where
	}
	for _, group := range rule.APIGroups {
		for _, resource := range rule.Resources {
			switch {
			case strings.Contains(resource, "/"): // a subresource is no object
			case resource == rbacv1.ResourceAll && group == rbacv1.APIGroupAll:
				rights = append(rights, "anything"+where)
			case resource == rbacv1.ResourceAll:
				rights = append(rights, "anything of API group "+cmp.Or(group, "core")+where)
			default:
				rights = append(rights, schema.GroupResource{Group: group, Resource: resource}.String()+where)
			}
		}
	}
	return rights
}
