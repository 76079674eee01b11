package predict

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// This file tells whether a manifest makes an operator's object smaller.

// size is the part of a custom resource's spec that an operator answers by taking members away, or by wiping one.
type size struct {
	// Counts are by their paths, in which an entry of a list goes by its name.
	Counts map[string]int `json:"counts,omitempty"`
	// Image is a digest of the address of a BareMetalHost's.
	Image string `json:"image,omitempty"`

	// Of a manifest: the paths of its lists' entries, and of the counts that are variables yet to be filled in.
	entries, variables map[string]bool
}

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
	s := size{Counts: map[string]int{}, entries: map[string]bool{}, variables: map[string]bool{}}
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
		case string:
			if slices.Contains(countFields, name) && strings.Contains(typed, "${") {
				s.variables[path+"."+name] = true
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
				at := path + "." + name + "[" + key + "]"
				s.entries[at] = true
				s.count(at, entry)
			}
		}
	}
}

// lowered says which count falls, or goes with its entry of a list. One that is only left out may be an autoscaler's.
func (s size) lowered(next size) string {
	for _, path := range slices.Sorted(maps.Keys(s.Counts)) {
		count, written := next.Counts[path]
		entry := path[:strings.LastIndexByte(path, ']')+1]
		if next.variables[path] {
			return "may lower " + path + ", which is a variable that flux build would fill in,"
		}
		if (written || entry != "" && !next.entries[entry]) && count < s.Counts[path] {
			return "lowers " + path + " from " + strconv.Itoa(s.Counts[path]) + " to " + strconv.Itoa(count)
		}
	}
	return ""
}

func shrink(e *controller.Effects, r controller.Rewritten) {
	if !e.MayHoldData(r.Object) {
		return
	}
	was, _ := controller.Read(e, sizeDetail, r.Object)
	next := sizeOf(r.Object.GroupKind(), r.Body)
	if r.KeepsReplicas {
		delete(next.Counts, "spec.replicas")
	}
	if lowers := was.lowered(next); lowers != "" {
		e.Gaps = append(e.Gaps, e.Unmodelled(r.Object, "the change "+lowers+" in "+r.Object.String()+", and its operator may then delete members with their data"))
	} else if was.Image != "" && next.Image != "" && was.Image != next.Image {
		e.Gaps = append(e.Gaps, e.Unmodelled(r.Object, "the change gives "+r.Object.String()+" another image, for which a provisioned host is wiped"))
	}
}
