package pivot

import (
	"slices"
	"testing"

	it "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/guard"
)

func TestGuardsThatBreakAMove(t *testing.T) {
	for _, c := range []struct {
		moves  bool
		mode   guard.Mode
		breaks bool
	}{{true, guard.Deny, true}, {true, guard.Warn, false}, {false, guard.Deny, false}} {
		l := newLab(t)
		o := l.cluster()
		if !c.moves {
			o = l.Add("v1 Secret lab/unrelated")
		}
		policy := guard.OwnPolicy(guard.Protection{Object: o.Ref(), Guards: []guard.Guard{{Request: guard.Request{Action: guard.Delete, Object: o.Ref()}}}}, c.mode)
		for kind, manifest := range map[string][]byte{guard.PolicyKind.Kind: policy.Manifest(), guard.BindingKind.Kind: policy.BindingManifest()} {
			l.Add("admissionregistration.k8s.io/v1 "+kind+" "+policy.Name, it.Label(guard.Label, "true"), it.Body(string(manifest)))
		}
		findings := Assess(l.Inventory, nil, Request{Namespace: "lab"}).Findings
		if breaks := slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Check == checkGuarded }); breaks != c.breaks {
			t.Errorf("%+v: got %v", c, findings)
		}
	}
}
