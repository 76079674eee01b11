package testcluster

import (
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	rbacclient "k8s.io/client-go/kubernetes/typed/rbac/v1"
)

// A Grant gives rights in one namespace or, with none, in the whole cluster.
type Grant struct {
	Namespace string
	Rules     []rbacv1.PolicyRule
}

// User returns the access of a new service account that has only the given rights, once they are in
// force. Its current namespace is that of the first grant.
func (c *Cluster) User(t T, grants ...Grant) Access {
	t.Helper()
	accounts := coreclient.NewForConfigOrDie(c.Config).ServiceAccounts(metav1.NamespaceSystem)
	account, err := accounts.Create(t.Context(),
		&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{GenerateName: "user-"}}, metav1.CreateOptions{})
	must(t, err)
	token, err := accounts.CreateToken(t.Context(), account.Name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	must(t, err)
	namespace := ""
	if len(grants) > 0 {
		namespace = grants[0].Namespace
	}
	user := c.access(t, token.Status.Token, namespace)
	for _, grant := range grants {
		user.awaitRole(t, grant.Namespace, c.bind(t, account, grant))
	}
	return user
}

// bind makes a role and its binding, and returns the role's name.
func (c *Cluster) bind(t T, account *corev1.ServiceAccount, grant Grant) string {
	t.Helper()
	rbac := rbacclient.NewForConfigOrDie(c.Config)
	meta := metav1.ObjectMeta{Name: uniqueName(account.Name)}
	// A right to a resource that does not exist shows when the role is in force, whatever its rules.
	rules := append([]rbacv1.PolicyRule{{APIGroups: []string{probeGroup}, Resources: []string{meta.Name}, Verbs: []string{"get"}}}, grant.Rules...)
	_, err := rbac.ClusterRoles().Create(t.Context(), &rbacv1.ClusterRole{ObjectMeta: meta, Rules: rules}, metav1.CreateOptions{})
	must(t, err)
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}}
	role := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: meta.Name}
	if grant.Namespace == "" {
		_, err = rbac.ClusterRoleBindings().Create(t.Context(),
			&rbacv1.ClusterRoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: role}, metav1.CreateOptions{})
	} else {
		_, err = rbac.RoleBindings(grant.Namespace).Create(t.Context(),
			&rbacv1.RoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: role}, metav1.CreateOptions{})
	}
	must(t, err)
	return meta.Name
}

const probeGroup = "probe.testcluster.invalid"

func (a Access) awaitRole(t T, namespace, role string) {
	t.Helper()
	reviews := authorizationclient.NewForConfigOrDie(a.Config).SelfSubjectAccessReviews()
	question := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Group: probeGroup, Resource: role, Verb: "get"},
	}}
	Eventually(t, func() error {
		review, err := reviews.Create(t.Context(), question, metav1.CreateOptions{})
		if err == nil && !review.Status.Allowed {
			return fmt.Errorf("role %s is not in force", role)
		}
		return err
	})
}
