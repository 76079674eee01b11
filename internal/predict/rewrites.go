package predict

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// This file is the changes to a custom resource on which its controller may delete more than any rule can say: an
// application that is pointed elsewhere, or an operator's object that shrinks. Each is a gap, whichever tool applies it.

var rewriteNeeds = []inventory.Need{applicationDetail.Need, sizeDetail.Need}

// MayStartDeletes reports whether one of the applied manifests has to be compared with its object.
func (s Scenario) MayStartDeletes() bool { return slices.ContainsFunc(s.Applied, mayStartDeletes) }

func mayStartDeletes(m controller.Manifest) bool {
	kind := m.Object.GroupKind()
	// A manifest with no count can still drop a pool. Only the kinds that some controller knows are worth a request for that.
	return m.Body != nil && controller.IsCustom(kind) && (len(controllersByKind[kind]) > 0 || len(sizeOf(kind, m.Body).Counts) > 0)
}

func followRewrites(e *controller.Effects, applied []controller.Manifest) {
	for _, manifest := range applied {
		if mayStartDeletes(manifest) {
			if live := e.Find(manifest.Object.Key()); live != nil {
				e.Rewrite(controller.Rewritten{Object: live, Body: manifest.Body})
			}
		}
	}
	for _, r := range e.Rewritten {
		switch {
		case r.Object.Terminating():
		case !applicationDetail.Applies(r.Object):
			shrink(e, r)
		case !slices.ContainsFunc(e.Syncs, func(s controller.Sync) bool { return s.Application == r.Object }):
			reconfigure(e, r)
		}
	}
}

// applicationSpec has a digest of each field of a GitOps application's spec: as it is, and as it was last applied.
type applicationSpec struct {
	Live    map[string]string `json:"live"`
	Applied map[string]string `json:"applied,omitempty"`
}

var applicationDetail = inventory.NewDetail(inventory.Need{Name: "application-spec", Kinds: controllers.ApplicationKinds},
	func(body []byte) (applicationSpec, error) {
		return applicationSpec{specDigests(body), specDigests(controller.LastApplied(body))}, nil
	})

// onlyPace are the fields of those specs that decide when an application syncs, and never what it deploys.
var onlyPace = []string{"interval", "retryInterval", "timeout", "wait", "healthChecks", "dependsOn", "info", "revisionHistoryLimit"}

func specDigests(body []byte) map[string]string {
	object, _ := inventory.Fields[struct{ Spec map[string]json.RawMessage }](body) // what cannot be read has none
	digests, empty := map[string]string{}, controller.SpecDigest([]byte("{}"))
	for name, value := range object.Spec {
		field, _ := json.Marshal(map[string]json.RawMessage{name: value}) // it was decoded from JSON
		if digest := controller.SpecDigest(field); digest != empty && !slices.Contains(onlyPace, name) {
			digests[name] = digest
		}
	}
	return digests
}

func reconfigure(e *controller.Effects, r controller.Rewritten) {
	was, collected := controller.Read(e, applicationDetail, r.Object)
	if !collected {
		return
	}
	written := specDigests(r.Body)
	for _, name := range slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(written)), maps.Keys(was.Live)))) {
		// An apply leaves a field that someone else has set. After Helm or a server-side apply, only "flux suspend" is known to.
		left := written[name] == "" && was.Applied[name] == "" && (len(was.Applied) > 0 || name == "suspend")
		if written[name] != was.Live[name] && !left {
			e.Gaps = append(e.Gaps, e.Unmodelled(r.Object,
				"the apply changes spec."+name+" of "+r.Object.String()+", which may then prune; give what it will render to preview sync"))
			return
		}
	}
}
