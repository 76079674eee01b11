package predict

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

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
	return m.Body != nil && (applicationDetail.Applies(m.Object) || controller.IsCustom(kind) && !sizeOf(kind, m.Body).isZero())
}

func followRewrites(e *controller.Effects, applied []controller.Manifest) {
	for _, manifest := range applied {
		if mayStartDeletes(manifest) {
			if live := e.Find(manifest.Object.Key()); live != nil {
				e.Rewrite(live, manifest)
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
	written, earlier := specDigests(r.Body), was.Applied
	if len(earlier) == 0 { // as after Helm or a server-side apply
		earlier = maps.Clone(was.Live)
		delete(earlier, "suspend") // which "flux suspend" sets
	}
	for _, name := range slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(written)), maps.Keys(earlier)))) {
		// Others add to the live spec, so a field that is as it was last applied is unchanged too.
		if written[name] != was.Live[name] && written[name] != earlier[name] {
			e.Gaps = append(e.Gaps, e.Unmodelled(r.Object,
				"the apply changes spec."+name+" of "+r.Object.String()+", which may then prune; give what it will render to preview sync"))
			return
		}
	}
}

// size is the part of a custom resource's spec that an operator answers by taking members away, or by wiping one.
type size struct {
	// Counts are by their paths, in which an entry of a list goes by its name.
	Counts map[string]int `json:"counts,omitempty"`
	// Image is a digest of the address of a BareMetalHost's.
	Image string `json:"image,omitempty"`
}

func (s size) isZero() bool { return len(s.Counts) == 0 && s.Image == "" }

var (
	countFields = []string{"replicas", "instances", "numberOfInstances", "members", "shards", "servers", "size", "count"}
	hostKind    = schema.GroupKind{Group: "metal3.io", Kind: "BareMetalHost"}
)

var sizeDetail = inventory.NewEncodedDetail[size](inventory.Need{Name: "size", AnyKind: true, Filter: func(o *inventory.Object) bool {
	return controller.IsCustom(o.GroupKind()) && !applicationDetail.Applies(o)
}}, func(o *inventory.Object, body []byte) (json.RawMessage, error) {
	return json.Marshal(sizeOf(o.GroupKind(), body))
})

func sizeOf(kind schema.GroupKind, body []byte) size {
	object, _ := inventory.Fields[struct{ Spec map[string]any }](body) // what cannot be read has none
	s := size{Counts: map[string]int{}}
	s.count("spec", object.Spec)
	if image, _ := object.Spec["image"].(map[string]any); kind == hostKind && image["url"] != nil {
		address, _ := json.Marshal(image["url"]) // it was decoded from JSON
		s.Image = controller.Digest(address)
	}
	return s
}

func (s size) count(path string, fields map[string]any) {
	for name, value := range fields {
		switch typed := value.(type) {
		case float64:
			if slices.Contains(countFields, name) {
				s.Counts[path+"."+name] = int(typed)
			}
		case map[string]any:
			s.count(path+"."+name, typed)
		case []any:
			for i, item := range typed {
				entry, _ := item.(map[string]any)
				key, named := entry["name"].(string)
				if !named {
					key = strconv.Itoa(i)
				}
				s.count(path+"."+name+"["+key+"]", entry)
			}
		}
	}
}

// lowered names a count that falls, or that goes with its entry of a list. One that is only left out may be an autoscaler's.
func (s size) lowered(next size) string {
	for _, path := range slices.Sorted(maps.Keys(s.Counts)) {
		count, written := next.Counts[path]
		entry := path[:strings.LastIndexByte(path, ']')+1]
		dropped := entry != "" && !slices.ContainsFunc(slices.Collect(maps.Keys(next.Counts)), func(other string) bool { return strings.HasPrefix(other, entry) })
		if (written || dropped) && count < s.Counts[path] {
			return path + " from " + strconv.Itoa(s.Counts[path]) + " to " + strconv.Itoa(count)
		}
	}
	return ""
}

func shrink(e *controller.Effects, r controller.Rewritten) {
	if !e.MayHoldData(r.Object) {
		return
	}
	next := sizeOf(r.Object.GroupKind(), r.Body)
	if next.isZero() {
		return
	}
	switch was, _ := controller.Read(e, sizeDetail, r.Object); {
	case was.lowered(next) != "":
		e.Gaps = append(e.Gaps, e.Unmodelled(r.Object,
			"the change lowers "+was.lowered(next)+" in "+r.Object.String()+", and its operator may then delete members with their data"))
	case was.Image != "" && next.Image != "" && was.Image != next.Image:
		e.Gaps = append(e.Gaps, e.Unmodelled(r.Object, "the change gives "+r.Object.String()+" another image, for which a provisioned host is wiped"))
	}
}
