package graph

import "github.com/kubectl-owner/kubectl-owner/internal/inventory"

// CauseKind is a way for a deletion not to finish. Scripts match on these.
type CauseKind string

// The kinds of cause.
const (
	DeadAPIService   CauseKind = "dead-apiservice"
	DeadWebhook      CauseKind = "dead-webhook"
	DeadConversion   CauseKind = "dead-conversion-webhook"
	NamespaceMissing CauseKind = "namespace-gone"
	Policy           CauseKind = "admission-policy"   // it sees the delete of an object that should be terminating
	Protection       CauseKind = "protection"         // a guard of ours refuses that delete
	Webhook          CauseKind = "admission-webhook"  // the same, of one that answers
	UpdateRefused    CauseKind = "update-refused"     // a dry run shows that the finalizer cannot be removed
	BrokenDependent  CauseKind = "blocking-dependent" // it blocks its owner, and the collector will not touch it
	Stalled          CauseKind = "application"        // a GitOps controller does not get on with deleting its application
	Deadlock         CauseKind = "cycle"
	InUse            CauseKind = "in-use" // a claim's Pod, or a volume's claim, that nothing deletes
	Kubelet          CauseKind = "kubelet"
	Finalizer        CauseKind = "finalizer"
	SpecFinalizer    CauseKind = "namespace-finalizer" // in a Namespace's spec
	Reported         CauseKind = "namespace-condition" // what the namespace controller says
)

// causeOrder puts first what must be mended first: a dead webhook also keeps a finalizer from being cleared.
var causeOrder = []CauseKind{
	DeadAPIService, DeadWebhook, DeadConversion, NamespaceMissing, Protection, Policy, Webhook, BrokenDependent, Deadlock, InUse, Kubelet, Finalizer, SpecFinalizer, Reported,
}

// Cause is one thing at the bottom of a deletion that does not finish.
type Cause struct {
	Kind CauseKind
	// Object is where the deletion is held up.
	Object *inventory.Object
	// Name is the finalizer, node, APIService, webhook, CRD, unresolvable owner or condition.
	Name string
	// Via is the APIService, webhook configuration or CRD at fault, the owner that is blocked,
	// the claim that is used, or the next object on the cycle. It may be nil.
	Via *inventory.Object
	// Detail says why a service does not answer, or why a reference does not resolve.
	Detail string
	// Lift is the command that removes a protection.
	Lift string
	// Forever says that no controller will clear it.
	Forever bool
	// Alike says that the same finalizer holds others in the namespace.
	Alike bool
}

// brief follows "waits on".
func (c Cause) brief() string {
	switch c.Kind {
	case Kubelet:
		if c.Name == "" {
			return "its kubelet"
		}
		return "the kubelet of node " + c.Name
	case DeadAPIService:
		return "APIService " + c.Name
	case Policy, Protection:
		return policyKind.Kind + " " + c.Name
	case NamespaceMissing:
		return "its Namespace being created again"
	case DeadWebhook, Webhook:
		return "webhook " + c.Name
	case DeadConversion:
		return "the conversion webhook of " + c.Name
	case Reported:
		return "the namespace controller"
	default:
		return "finalizer " + c.Name
	}
}

// String is a clause that names the cause.
func (c Cause) String() string {
	detail := ""
	if c.Detail != "" {
		detail = " (" + c.Detail + ")"
	}
	switch c.Kind {
	case DeadAPIService:
		return c.brief() + " is unavailable" + detail + ", and no namespace goes while discovery fails"
	case DeadWebhook:
		return c.brief() + " of " + c.Via.String() + " cannot be called" + detail + ", so changes to " + c.Object.String() + " are refused"
	case DeadConversion:
		return c.brief() + " cannot be called" + detail
	case NamespaceMissing:
		return "Namespace " + c.Name + " is gone, so an API server before 1.37 refuses every change to " + c.Object.String()
	case Protection:
		return "the delete of " + c.Object.String() + " is " + RefusedByProtection
	case Policy:
		return c.Object.String() + " has not been deleted, and " + c.brief() + " may be denying that"
	case Webhook:
		return c.Object.String() + " has not been deleted, and " + c.brief() + " of " + c.Via.String() + " may be denying that"
	case UpdateRefused:
		return "the finalizer of " + c.Object.String() + " cannot be removed" + detail + ", and the request passes through " + c.Name + " of " + c.Via.String()
	case BrokenDependent:
		return c.Object.String() + " blocks " + c.Via.String() + ", and the collector cannot resolve its reference to " + c.Name + detail
	case Deadlock:
		if c.Object == c.Via {
			return c.Object.String() + " waits for itself, in a cycle"
		}
		return c.Object.String() + " and " + c.Via.String() + " wait for each other, in a cycle" + detail
	case Stalled:
		return c.Object.String() + " does not finish deleting: " + c.Detail
	case InUse:
		return c.Object.String() + " still uses " + c.Via.String()
	case Reported:
		return "the namespace controller reports: " + c.Name
	case Finalizer:
		return c.Object.String() + " waits on " + c.brief() + detail
	default:
		return c.Object.String() + " waits on " + c.brief()
	}
}
