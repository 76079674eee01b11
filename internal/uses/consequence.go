package uses

import (
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Outweighs reports whether losing the object matters more for this use of it than for the other.
func (u Use) Outweighs(other Use) bool {
	return !u.Optional && (other.Optional || other.How == ImagePull)
}

// Consequence says what the user does with the object, and what its loss means:
// "Deployment shop/web mounts this Secret, and its next Pod will not start".
func (u Use) Consequence(user *inventory.Object) string {
	this, isPod := "this "+u.Kind, user.Type.Kind == "Pod"
	if u.Kind == graph.Claim.Kind {
		this = "this claim"
	}
	nextPod := "its next Pod"
	if isPod {
		nextPod = "a Pod that replaces it"
	}
	starts := nextPod + " will not start"
	if u.Optional {
		starts = nextPod + " will start without it"
	} else if isPod && u.Kind == graph.Claim.Kind {
		starts = "the claim goes when that Pod does"
	}
	return user.String() + " " + map[How]string{
		Volume:         "mounts " + this + ", and " + starts,
		Env:            "takes environment variables from " + this + ", and " + starts,
		ImagePull:      "pulls its images with " + this + ", and " + nextPod + " may not start",
		ServiceAccount: "runs as " + this + "; its tokens will stop working, and " + nextPod + " will be refused",
		Backend:        "sends requests to " + this + ", and those will fail",
		TLS:            "serves the certificate in " + this + ", and will lose it",
		Parent:         "is attached to " + this + ", and will get no more requests through it",
		Role:           "grants " + this + ", and its subjects will lose those rights",
		Subject:        "grants rights to " + this + ", and will grant them to any new one of that name",
	}[u.How]
}
