package guard

import (
	"fmt"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
)

// This file writes a guard in CEL. Only names go into an expression, each as a string literal.
// Reasons and users go into the plain message, which is never evaluated.

// endpoint is one way for a request to arrive.
type endpoint struct {
	operation   admissionv1.OperationType
	subresource string
	// allowed is an expression that holds of a harmless request, or "" if there is none.
	allowed string
}

// requestKey spells a request as key does. It names the object as stored, since a deletecollection has no name of its own.
const requestKey = `request.operation + ' ' + request.resource.group + '/' + request.resource.resource + '/' + request.?subResource.orValue('') + ' ' + ` +
	`(oldObject == null ? request.?namespace.orValue('') + '/' + request.?name.orValue('') : ` +
	`oldObject.metadata.?namespace.orValue('') + '/' + oldObject.metadata.name)`

// key is a CEL string literal. Go's escapes for Unicode text are CEL's too.
func (g Guard) key(at endpoint) string {
	return strconv.QuoteToASCII(fmt.Sprintf("%s %s/%s/%s %s/%s",
		at.operation, g.Object.Key().Group, g.Resource, at.subresource, g.Object.Namespace, g.Object.Name))
}

const (
	// A delete with no policy changes nothing about an object that is terminating. A kubelet ends a Pod with one.
	repeated = `has(oldObject.metadata.deletionTimestamp) && !has(request.options.propagationPolicy) && !has(request.options.orphanDependents)`
	orphans  = `request.options.?propagationPolicy.orValue('') == 'Orphan' || request.options.?orphanDependents.orValue(false)`
)

func (g Guard) endpoints() []endpoint {
	update := func(allowed string) []endpoint { return []endpoint{{admissionv1.Update, "", allowed}} }
	switch g.Action {
	case Delete:
		if g.AllowsOrphan {
			return []endpoint{{admissionv1.Delete, "", repeated + " || " + orphans}}
		}
		return []endpoint{{admissionv1.Delete, "", repeated}}
	case Evict:
		return []endpoint{{admissionv1.Create, "eviction", ""}}
	case ScaleDown:
		// A Scale has the number of replicas, and nothing else of its workload.
		enough := fmt.Sprintf("%s >= %d || %[1]s >= %[3]s", replicasOf("object"), g.Keeps.Least, replicasOf("oldObject"))
		whole := enough
		if g.HasOrdinals() {
			whole = g.keepsOrdinals("object") + " || !" + g.keepsOrdinals("oldObject") + " && " + replicasOf("object") + " >= " + replicasOf("oldObject")
		}
		return []endpoint{{admissionv1.Update, "scale", enough}, {admissionv1.Update, "", whole}}
	case RollOut:
		return update("object.spec.template == oldObject.spec.template")
	case SetWhenDeleted:
		return update("!" + deletesClaims("object", "whenDeleted") + " || " + deletesClaims("oldObject", "whenDeleted"))
	case SetWhenScaled:
		return update("!" + deletesClaims("object", "whenScaled") + " || " + deletesClaims("oldObject", "whenScaled"))
	case SetReclaim:
		return update("object.spec.persistentVolumeReclaimPolicy == 'Retain' || " +
			"object.spec.persistentVolumeReclaimPolicy == oldObject.spec.persistentVolumeReclaimPolicy")
	case ChangeClaimRef:
		// A volume that has lost its claim may be pointed at a new one of the same name, as after a restore.
		return update("!has(oldObject.spec.claimRef) || has(object.spec.claimRef) && " + sameClaim("namespace") + " && " + sameClaim("name") +
			" && (" + sameClaim("uid") + " || !has(oldObject.spec.claimRef.uid) || oldObject.?status.?phase.orValue('') != 'Bound')")
	default:
		return nil
	}
}

// HasOrdinals reports whether the guard is on a StatefulSet.
func (g Guard) HasOrdinals() bool { return g.Object.Kind == "StatefulSet" }

func replicasOf(object string) string { return object + ".spec.?replicas.orValue(0)" }

func deletesClaims(object, when string) string {
	return "(" + object + ".spec.?persistentVolumeClaimRetentionPolicy.?" + when + ".orValue('') == 'Delete')"
}

func sameClaim(field string) string {
	return strings.ReplaceAll("object.spec.claimRef.?F.orValue('') == oldObject.spec.claimRef.?F.orValue('')", "F", field)
}

func (g Guard) keepsOrdinals(object string) string {
	start := object + ".spec.?ordinals.?start.orValue(0)"
	keeps := fmt.Sprintf("%s <= %d && %[1]s + %[3]s > %d", start, g.Keeps.FirstOrdinal, replicasOf(object), g.Keeps.LastOrdinal)
	if g.Keeps.UnlessRetained {
		keeps += " || !" + deletesClaims(object, "whenScaled")
	}
	return "(" + keeps + ")"
}
