package audit

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// TokenAccountStale is reported on a token Secret that the token controller deletes.
const TokenAccountStale = "token-account-stale"

// TokenDetail says whether a Secret is a token. Only manifests are asked: the controller deletes a live one within moments.
var TokenDetail = inventory.NewDetail(inventory.Need{Name: "token", Kinds: []schema.GroupKind{{Kind: "Secret"}}}, func(body []byte) (bool, error) {
	secret, err := inventory.Fields[struct{ Type corev1.SecretType }](body)
	return secret.Type == corev1.SecretTypeServiceAccountToken, err
})

var tokens = family{
	checks: []finding.Check{{
		Name: TokenAccountStale, Severity: "error", Repair: "`fix -f` takes the old UID and token out of a manifest, and the controller issues a new token",
		Doc: "With `--against-cluster`: a token Secret names a ServiceAccount that is gone, or has another UID, as after a restore",
	}},
	run: func(p *pass) {
		for secret := range p.inv.EachOfKind(schema.GroupKind{Kind: "Secret"}) {
			token, _ := TokenDetail.Of(secret)
			if uid := secret.Annotations.Get(corev1.ServiceAccountUIDKey); token && uid != "" {
				p.checkToken(secret, types.UID(uid))
			}
		}
	},
}

func (p *pass) checkToken(secret *inventory.Object, uid types.UID) {
	named := inventory.Ref{APIVersion: "v1", Kind: "ServiceAccount", Namespace: secret.Namespace, Name: secret.Annotations.Get(corev1.ServiceAccountNameKey), UID: uid}
	f := finding.Finding{Check: TokenAccountStale, Severity: finding.Error, Owner: &named, Outcome: finding.Outcome{Fate: finding.Kept, Eventually: finding.Deleted}}
	switch account := p.inv.Get(named.Key()); {
	case account != nil && cmp.Or(account.UID, uid) != uid:
		f.Message = secret.String() + " will be deleted: it is a token of an earlier ServiceAccount " + named.Name + ", with another UID."
		f.Remedy = finding.Remedy("fix", secret)
	case p.inv.ProvesAbsent(named.Key()):
		f.Message = secret.String() + " will be deleted: it is a token of ServiceAccount " + named.Name + ", which does not exist."
	default:
		return
	}
	p.report(secret, f)
}
