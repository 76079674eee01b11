package kubectl

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// applicationSpec has a digest of each field of a GitOps application's spec: as it is, and as it was last applied.
type applicationSpec struct {
	Live    map[string]string `json:"live"`
	Applied map[string]string `json:"applied,omitempty"`
}

var applicationDetail = inventory.NewDetail(inventory.Need{Name: "kubectl-application", Kinds: controllers.ApplicationKinds},
	func(body []byte) (applicationSpec, error) {
		return applicationSpec{specDigests(body), specDigests(controller.LastApplied(body))}, nil
	})

// onlyPace are the fields of those specs that decide when an application syncs, and never what it deploys.
var onlyPace = []string{"interval", "retryInterval", "timeout", "wait", "healthChecks", "dependsOn", "info", "revisionHistoryLimit"}

func specDigests(body []byte) map[string]string {
	object, _ := inventory.Fields[struct{ Spec map[string]json.RawMessage }](body) // what cannot be read has none
	digests := map[string]string{}
	for name, value := range object.Spec {
		if !slices.Contains(onlyPace, name) {
			digests[name] = controller.Digest([]byte(value))
		}
	}
	return digests
}

// reconfigures leaves a gap if the manifest changes an application, which then syncs to manifests that were not given.
func (r *Requests) reconfigures(manifest controller.Manifest) {
	o, _ := r.find(manifest.Object.Key())
	if o == nil {
		return
	}
	was, collected := read(r, applicationDetail, o)
	if !collected {
		r.Gaps = append(r.Gaps, applicationDetail.Missing(r.view.Inventory, o))
		return
	}
	written, fields := specDigests(manifest.Body), map[string]string{}
	maps.Copy(fields, written)
	maps.Copy(fields, was.Applied)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		// The server adds defaults, so a field that is as it was last applied is unchanged too.
		if written[name] != was.Live[name] && written[name] != was.Applied[name] {
			r.Gaps = append(r.Gaps, r.view.Unmodelled(o,
				"the apply changes spec."+name+" of "+o.String()+", which may then prune; give what it will render to preview sync"))
			return
		}
	}
}
