package controller

import (
	"net/url"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// Remote is what an object's deletion does in another cluster.
type Remote struct {
	// Address is that cluster's.
	Address string
	// Gap stands for it until it is followed.
	Gap inventory.Gap
	// Effects adds it to effects whose view is of that cluster.
	Effects func(there *Effects)
}

// DeletesAt is DeletesElsewhere for a deletion that can be followed, given a way to read the cluster at that address.
func (e *Effects) DeletesAt(o *inventory.Object, address string, effects func(there *Effects)) {
	e.DeletesElsewhere(o, address)
	e.Remotes = append(e.Remotes, Remote{address, e.Gaps[len(e.Gaps)-1], effects})
}

// Address reduces a server's URL to what identifies the cluster, which leaves out any credentials.
func Address(server string) string {
	parsed, err := url.Parse(server)
	if err != nil {
		return "(an invalid URL)"
	}
	return strings.TrimSuffix(parsed.Host, ":443") + strings.TrimSuffix(parsed.Path, "/")
}
