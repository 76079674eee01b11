package helm

import "github.com/kubectl-owner/kubectl-owner/internal/inventory"

// Lister is a release whose current revision lists an object.
type Lister struct {
	ID ID
	// Record is that of its last revision.
	Record *inventory.Object
	// Deletes says that a helm command on it would delete the object. Threat is then a sentence that names the commands.
	Deletes bool
	Threat  string
}

// Listers are the releases that list the object now.
func (ix *Index) Listers(o *inventory.Object) (listers []Lister) {
	for _, c := range ix.claims(o.Key()) {
		if release := c.release(); c.current() && !release.uninstalled() && release.copyOf == nil {
			listers = append(listers, Lister{release.ID, release.last().object, len(deletingCommands(o, c)) > 0, threat(o, c)})
		}
	}
	return listers
}
