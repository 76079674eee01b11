package controller

import (
	"net/url"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Remote is what an object's deletion does in another cluster.
type Remote struct {
	// Address is that cluster's, and Namespace is where to start reading it.
	Address, Namespace string
	// Possible says that the object may not be deleted after all.
	Possible bool
	// Gap stands for it until it is followed.
	Gap inventory.Gap
	// Effects adds it to effects whose view is of that cluster.
	Effects func(there *Effects)
}

// DeletesAt is DeletesElsewhere for a deletion that can be followed, given a way to read the cluster at that address.
func (e *Effects) DeletesAt(o *inventory.Object, address, namespace string, effects func(there *Effects)) {
	e.DeletesElsewhere(o, address)
	e.Remotes = append(e.Remotes, Remote{Address: address, Namespace: namespace, Gap: e.Gaps[len(e.Gaps)-1], Effects: effects})
}

// Address reduces a server's URL to what identifies the cluster, which leaves out any credentials.
func Address(server string) string {
	parsed, err := url.Parse(server)
	if err != nil {
		return "(an invalid URL)"
	}
	return strings.TrimSuffix(parsed.Host, ":443") + strings.TrimSuffix(parsed.Path, "/")
}
