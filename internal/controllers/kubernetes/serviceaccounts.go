package kubernetes

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// tokensByAccount goes by the annotations alone, since a Secret's type comes only with its values.
var tokensByAccount = controller.Index[map[inventory.Key][]*inventory.Object]{
	Build: func(g *graph.Graph) map[inventory.Key][]*inventory.Object {
		tokens := map[inventory.Key][]*inventory.Object{}
		for secret := range g.Inventory().EachOfKind(graph.Secret) {
			if name := secret.Annotations.Get(corev1.ServiceAccountNameKey); name != "" {
				account := inventory.Key{GroupKind: graph.ServiceAccount, Namespace: secret.Namespace, Name: name}
				tokens[account] = append(tokens[account], secret)
			}
		}
		return tokens
	},
}

var serviceAccounts = controller.Controller{
	Name: "serviceaccount-token", Kinds: kinds(graph.ServiceAccount),
	Effects: func(e *controller.Effects, account *inventory.Object) {
		e.RequiresAnnotation(inventory.Scope{GroupKind: graph.Secret, Namespace: account.Namespace}, corev1.ServiceAccountNameKey)
		for _, secret := range tokensByAccount.Of(e.View)[account.Key()] {
			// The controller writes the UID when it fills a token in.
			switch secret.Annotations.Get(corev1.ServiceAccountUIDKey) {
			case "":
				e.Delete(graph.Cleanup{AfterGone: true, Possible: true, Reason: "it names " + account.String() + ", and goes with that if it is a token"}, secret)
			case string(account.UID):
				e.Delete(graph.Cleanup{AfterGone: true, Reason: "it is a token of " + account.String()}, secret)
			}
		}
	},
}
