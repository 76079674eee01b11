package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-owner/kubectl-owner/internal/finding"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// The checks of single owner references.
const (
	OwnerMissing          = "owner-missing"
	OwnerRecreated        = "owner-recreated"
	OwnerInOtherNamespace = "owner-in-other-namespace"
	OwnerMismatch         = "owner-mismatch"
	OwnerScopeInvalid     = "owner-scope-invalid"
	OwnerVersionUnserved  = "owner-version-unserved"
	OwnerKindUnknown      = "owner-kind-unknown"
	OwnerDuplicate        = "owner-duplicate"
	MultipleControllers   = "multiple-controllers"
)

var references = family{
	checks: []finding.Check{
		{Name: OwnerMissing, Severity: "error; warning if the object is kept", Doc: "Nothing has the owner's UID or name", Repair: "None; `fix --orphans=keep` drops the reference"},
		{Name: OwnerRecreated, Severity: "error", Doc: "The owner's name now has another UID", Repair: "`fix` points at the new UID"},
		{Name: OwnerInOtherNamespace, Severity: "error", Doc: "The owner lives in another namespace, where the collector does not look", Repair: "`fix` drops the reference"},
		{Name: OwnerMismatch, Severity: "error", Doc: "The UID is right, and the name, kind or group is not", Repair: "`fix` copies them from the owner"},
		{Name: OwnerScopeInvalid, Severity: "error", Doc: "A cluster-scoped object names a namespaced owner", Repair: "`fix` drops the reference; nothing will clean the object up"},
		{Name: OwnerVersionUnserved, Severity: "warning", Doc: "The owner's kind is served, but not at the version named", Repair: "`fix` rewrites the version, if the owner lives"},
		{Name: OwnerKindUnknown, Severity: "warning", Doc: "The owner's kind is not served at all", Repair: "None; installing the CRD again lets the collector act"},
		{Name: OwnerDuplicate, Severity: "warning", Doc: "Two references share a UID and disagree", Repair: "`fix` keeps the right one"},
		{Name: MultipleControllers, Severity: "error", Doc: "Two references claim to be the controller; only files can have this", Repair: "None; edit the file"},
	},
	run: func(p *pass) {
		for _, o := range p.Graph.Suspects() {
			p.checkLinks(o)
		}
		for _, o := range p.inv.Objects() {
			if len(o.Owners) > 1 {
				p.checkDuplicates(o)
				p.checkControllers(o)
			}
		}
	},
}

func (p *pass) checkLinks(o *inventory.Object) {
	links := p.Graph.Links(o)
	undecided := false
	for _, link := range links {
		if check := Diagnose(o, link, links); check != "" {
			p.report(o, p.describeLink(check, o, link, links))
		} else if link.Class == graph.Unknown && !o.Terminating() && p.selects(o.Key(), o.Labels) {
			undecided = true
			p.Gaps = append(p.Gaps, p.Graph.Gap(o, link))
		}
	}
	if undecided {
		p.Undecided = append(p.Undecided, o)
	}
}

func (p *pass) describeLink(check string, o *inventory.Object, link graph.Link, links []graph.Link) finding.Finding {
	ref, outcome := link.Ref, p.Prediction.Outcome(o)
	f := finding.Finding{Check: check, Severity: finding.Error, Owner: new(link.Named()), Remedy: finding.Remedy("fix", o)}
	owner := "its owner, " + ref.Kind + " " + ref.Name + ","
	var fault, more string
	switch check {
	case OwnerMissing:
		fault, f.Remedy = owner+" no longer exists", finding.Remedy("fix", o, "--orphans=keep")
		if outcome.Worst() == finding.Kept {
			f.Severity = finding.Warning
		}
	case OwnerRecreated:
		fault = owner + " was recreated with a new UID"
	case OwnerInOtherNamespace:
		fault = owner + " is in namespace " + link.Bearer.Namespace + ", and an owner must share its namespace"
		f.Owner.Namespace = link.Bearer.Namespace
	case OwnerMismatch:
		fault = "its reference to " + link.Bearer.String() + " has " + wrongFields(link)
	case OwnerScopeInvalid:
		fault = "it is cluster-scoped, and " + owner + " is namespaced"
		if link.Bearer != nil {
			f.Owner.Namespace = link.Bearer.Namespace
		}
	case OwnerVersionUnserved:
		fault, f.Severity = owner+" is named at "+ref.APIVersion+", which is not served", finding.Warning
		if link.Bearer == nil && p.inv.ProvesAbsent(link.Key) {
			more, f.Remedy = " That owner is gone, so correcting the version would let the collector delete it.", finding.Remedy("fix", o, "--orphans=keep")
		}
	case OwnerKindUnknown:
		fault, f.Severity, f.Remedy = owner+" is of a kind that "+ref.APIVersion+" does not serve", finding.Warning, ""
		more = " If that CRD is installed again, the collector will find the owner gone, and act on it."
		if remedy, advice, moved := MovedOwner(p.inv, o, link); moved {
			more, f.Remedy = " "+advice, remedy
		}
	}
	if owner := cmp.Or(link.Owner, link.Bearer); owner != nil && owner.Terminating() && slices.Contains([]string{OwnerRecreated, OwnerMismatch, OwnerVersionUnserved}, check) {
		more, f.Remedy = " That owner is being deleted, so a repair would take the object along. To keep it:", finding.Remedy("remove", o, "--owner", link.Named().TypeName())
	}
	if o.Terminating() {
		f.Remedy = finding.Remedy("why", o) // fix leaves a terminating object alone
	}
	f.Message = o.String() + " " + consequence(outcome, links) + ": " + fault + "." + more
	return f
}

// MovedOwner says what to do about a reference to a built-in kind in a group that it has left, and whose UID nothing has.
func MovedOwner(inv *inventory.Inventory, o *inventory.Object, link graph.Link) (remedy, advice string, moved bool) {
	kind, moved := graph.MovedTo(link.Key.GroupKind)
	if !moved {
		return "", "", false
	}
	advice = "That kind has moved to " + kind.Group + "/v1, "
	if heir := inv.Get(inventory.Key{GroupKind: kind, Namespace: o.Namespace, Name: link.Ref.Name}); heir != nil {
		return finding.Remedy("transfer", o, "--from", link.Named().TypeName(), "--to", heir.Ref().TypeName()),
			advice + "where a later " + kind.Kind + " has that name. To give the object to that one:", true
	}
	return finding.Remedy("remove", o, "--owner", link.Named().TypeName()),
		advice + "where no owner of that name was found, so nothing will clean the object up. Delete it if it is not needed, or drop the reference:", true
}

func consequence(outcome finding.Outcome, links []graph.Link) string {
	has := func(class graph.Class) bool {
		return slices.ContainsFunc(links, func(link graph.Link) bool { return link.Class == class })
	}
	switch worst := outcome.Worst(); {
	case worst == finding.Deleted && outcome.Fate == finding.Deleted:
		return "will be deleted"
	case worst == finding.Deleted:
		return "will be deleted once finalizers are cleared"
	case worst == finding.Stuck:
		return "will be stuck terminating"
	case worst == finding.Unknown:
		return "may be deleted"
	case has(graph.Unresolvable):
		return "will never be collected"
	case has(graph.Solid):
		return "is kept by another owner, but will lose a reference"
	default:
		return "stays, but has a broken reference"
	}
}

func wrongFields(link graph.Link) string {
	actual := link.Bearer.Ref()
	var wrong []string
	if link.Ref.Name != actual.Name {
		wrong = append(wrong, fmt.Sprintf("the name %q", link.Ref.Name))
	}
	if link.Ref.Kind != actual.Kind && link.Ref.Kind != strings.ToLower(actual.Kind) {
		wrong = append(wrong, fmt.Sprintf("the kind %q", link.Ref.Kind))
	}
	if link.Named().GroupVersionKind().Group != link.Bearer.Type.Group {
		wrong = append(wrong, fmt.Sprintf("the apiVersion %q", link.Ref.APIVersion))
	}
	return text.List(wrong, len(wrong))
}

func (p *pass) checkDuplicates(o *inventory.Object) {
	for i, ref := range o.Owners {
		first := slices.IndexFunc(o.Owners, func(other metav1.OwnerReference) bool { return other.UID == ref.UID })
		firstRival := slices.IndexFunc(o.Owners, func(other metav1.OwnerReference) bool {
			return other.UID == ref.UID && !agree(other, o.Owners[first])
		})
		if i != firstRival || ref.UID == "" {
			continue
		}
		p.report(o, finding.Finding{
			Check: OwnerDuplicate, Severity: finding.Warning, Owner: new(p.Graph.Resolve(o, o.Owners[first]).Named()),
			Message: fmt.Sprintf("%s names one UID in two references that disagree: %s, and %s. The collector strips references by UID, so the wrong one can take the right one along.",
				o, spell(o.Owners[first]), spell(ref)),
			Remedy: finding.Remedy("fix", o),
		})
	}
}

func agree(a, b metav1.OwnerReference) bool { return spell(a) == spell(b) }

func spell(ref metav1.OwnerReference) string {
	spelt := ref.APIVersion + " " + ref.Kind + " " + ref.Name
	if ptr.Deref(ref.Controller, false) {
		spelt += " as controller"
	}
	if ptr.Deref(ref.BlockOwnerDeletion, false) {
		spelt += " (blocking)"
	}
	return spelt
}

func (p *pass) checkControllers(o *inventory.Object) {
	var controllers []string
	for _, ref := range o.Owners {
		if ptr.Deref(ref.Controller, false) {
			controllers = append(controllers, ref.Kind+" "+ref.Name)
		}
	}
	if len(controllers) > 1 {
		p.report(o, finding.Finding{
			Check: MultipleControllers, Severity: finding.Error,
			Message: fmt.Sprintf("The API server will refuse %s: %s each claim to be its controller. Leave `controller: true` on one.", o, text.List(controllers, 3)),
		})
	}
}
