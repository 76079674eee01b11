package argocd

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

// setFacts is what the rules read of an ApplicationSet.
type setFacts struct {
	Policy   string              `json:"policy,omitempty"`
	Preserve bool                `json:"preserve,omitempty"`
	Sources  []controller.Source `json:"sources,omitempty"`
	// The digests change with the generators, and with what the template gives an Application to deploy.
	Generators string `json:"generators"`
	Template   string `json:"template"`
	// ReadsGit says that a generator makes an Application for each folder or file of a repository.
	ReadsGit bool `json:"readsGit,omitempty"`
	// Listed has a digest for each Application's name, if plain lists are its only generators.
	Listed map[string]listedElement `json:"listed"`
	// Destination is a digest of where the template sends an Application.
	Destination string `json:"destination"`
}

// listedElement has digests of an element's values, and of the destination that they give its Application.
type listedElement struct {
	Values      string `json:"values"`
	Destination string `json:"destination"`
}

func (f setFacts) lists(name string) bool { return f.Listed[name] != listedElement{} }

var setDetail = inventory.NewDetail(inventory.Need{Name: "argocd-applicationset", Kinds: []schema.GroupKind{setKind}}, readSet)

func readSet(body []byte) (setFacts, error) {
	var set struct {
		Spec struct {
			Generators    []json.RawMessage
			TemplatePatch json.RawMessage
			Template      struct {
				Metadata struct{ Name string }
				Spec     json.RawMessage
			}
			SyncPolicy struct {
				ApplicationsSync            string
				PreserveResourcesOnDeletion bool
			}
		}
	}
	if inventory.Decode(body, &set) != nil {
		return setFacts{}, errWrongType
	}
	spec := set.Spec
	sources, _ := inventory.Fields[sourceFields](spec.Template.Spec) // only for show
	facts := setFacts{
		Policy: spec.SyncPolicy.ApplicationsSync, Preserve: spec.SyncPolicy.PreserveResourcesOnDeletion, Sources: sources.list(),
		Generators: controller.SpecDigest(append(spec.Generators, []byte(strconv.Quote(spec.Template.Metadata.Name)))...), Template: controller.SpecDigest(spec.Template.Spec, spec.TemplatePatch),
	}
	facts.ReadsGit = slices.ContainsFunc(spec.Generators, func(generator json.RawMessage) bool { return gitGenerator.Match(generator) })
	template, _ := inventory.Fields[struct{ Destination json.RawMessage }](spec.Template.Spec) // one that is absent has none
	if facts.Destination = controller.SpecDigest(template.Destination, spec.TemplatePatch); spec.TemplatePatch == nil {
		facts.Listed = listedNames(spec.Template.Metadata.Name, template.Destination, spec.Generators)
	}
	return facts, nil
}

// gitGenerator finds one within a matrix or a merge too.
var gitGenerator = regexp.MustCompile(`"git"\s*:\s*\{`)

var parameter = regexp.MustCompile(`{{ *\.?([\w-]+) *}}`)

// listedNames fills the template's name in for each element of some list generators. It returns nil for anything more involved.
func listedNames(template string, destination json.RawMessage, generators []json.RawMessage) map[string]listedElement {
	names := map[string]listedElement{}
	for _, written := range generators {
		generator, err := inventory.Fields[struct {
			List struct{ Elements []map[string]json.RawMessage }
		}](written)
		plain, _ := json.Marshal(map[string]map[string][]map[string]json.RawMessage{"list": {"elements": generator.List.Elements}})
		if err != nil || generator.List.Elements == nil || controller.SpecDigest(plain) != controller.SpecDigest(written) {
			return nil
		}
		for _, element := range generator.List.Elements {
			name := fillIn(template, element)
			if strings.Contains(name, "{{") {
				return nil
			}
			values, _ := json.Marshal(element) // it was decoded from JSON
			// Any of the values may go into a destination that is more than plain parameters.
			placed := values
			if filled := fillIn(string(destination), element); !strings.Contains(filled, "{{") && json.Valid([]byte(filled)) {
				placed = []byte(filled)
			}
			names[name] = listedElement{controller.SpecDigest(values), controller.SpecDigest(placed)}
		}
	}
	return names
}

func fillIn(template string, element map[string]json.RawMessage) string {
	return parameter.ReplaceAllStringFunc(template, func(reference string) string {
		value, err := inventory.Fields[string](element[parameter.FindStringSubmatch(reference)[1]])
		if err != nil {
			return reference
		}
		return value
	})
}

// setPolicy is the ApplicationSet controller's policy, and whether a set may override it, as one place gives them.
type setPolicy struct {
	Policy   string `json:"policy,omitempty"`
	Override string `json:"override,omitempty"`
}

func (p *setPolicy) readFlags(words []string) {
	for i, word := range words {
		switch flag, value, _ := strings.Cut(word, "="); {
		case word == "--policy" && i+1 < len(words):
			p.Policy = words[i+1]
		case flag == "--policy":
			p.Policy = value
		case flag == "--enable-policy-override":
			p.Override = cmp.Or(value, "true")
		}
	}
}

func (p *setPolicy) readVariable(name, value string) {
	switch name {
	case "ARGOCD_APPLICATIONSET_CONTROLLER_POLICY":
		p.Policy = value
	case "ARGOCD_APPLICATIONSET_CONTROLLER_ENABLE_POLICY_OVERRIDE":
		p.Override = value
	}
}

func allowsDeletes(policy string) bool { return policy != "create-only" && policy != "create-update" }

// deletesApplications says whether the set's controller may delete its Applications.
func deletesApplications(e *controller.Effects, set *inventory.Object, facts setFacts) answer {
	installationOf(e, set, "") // has the namespace's ConfigMaps and workloads read
	workloads := slices.Collect(maps.Values(workloadsIn(e, set.Namespace, "applicationset-controller")))
	var parameters settings
	known := len(workloads) == 1
	if configMap := configMapIn(e, set.Namespace, parametersName); configMap != nil {
		var collected bool
		parameters, collected = controller.ReadIf(false, e, settingsDetail, configMap)
		known = known && collected
	}
	if !known {
		return max(maybe, answerOf(allowsDeletes(facts.Policy) && allowsDeletes(parameters.SetPolicy.Policy)))
	}
	w := workloads[0]
	policy := cmp.Or(w.Variables.Policy, parameters.SetPolicy.Policy)
	overrides, err := strconv.ParseBool(cmp.Or(w.Flags.Override, w.Variables.Override, parameters.SetPolicy.Override))
	if facts.Policy != "" && (overrides || err != nil && policy == "") {
		return answerOf(allowsDeletes(facts.Policy))
	}
	return answerOf(allowsDeletes(cmp.Or(w.Flags.Policy, policy)))
}

// generated lists the set's Applications.
func generated(e *controller.Effects, set *inventory.Object) []*inventory.Object {
	return slices.DeleteFunc(slices.Clone(e.Graph.Dependents(set)), func(o *inventory.Object) bool { return o.GroupKind() != applicationKind })
}

// setDeleted adds to the garbage collector, which deletes the Applications. Each then goes by its own finalizer.
func setDeleted(e *controller.Effects, set *inventory.Object) {
	e.Explains(resourcesFinalizer)
	finalized := slices.Contains(e.FinalizersOf(set), resourcesFinalizer)
	facts, collected := controller.ReadIf(finalized, e, setDetail, set)
	if !collected {
		return
	}
	deletes := yes
	if finalized {
		deletes = deletesApplications(e, set, facts)
	}
	e.FreesDependents = deletes == no
	for _, app := range generated(e, set) {
		switch cascades := len(cascading(e.FinalizersOf(app))) > 0; {
		case deletes == no:
			e.Remark(app, "the policy of "+set.String()+" forbids deletes, so it is orphaned unless the set is deleted in the foreground")
		case deletes == maybe:
			e.Remark(app, "it stays if the ApplicationSet controller, whose settings were not found, honours a policy that forbids deletes")
		case !allowsDeletes(facts.Policy) && !finalized:
			e.Remark(app, "the policy "+facts.Policy+" spares it only if "+set.String()+" has the resources finalizer")
		case facts.Preserve && cascades:
			e.Remark(app, "it has the resources finalizer, in spite of preserveResourcesOnDeletion")
		}
	}
}

// setSynced takes the manifests for the Applications that the set will generate.
func setSynced(e *controller.Effects, request controller.Sync) {
	set := request.Application
	facts, collected := controller.Read(e, setDetail, set)
	if !collected {
		return
	}
	if next := writtenBy(e, set.Key(), nil); next != nil {
		if rewritten, err := readSet(next.Body); err == nil { // setRewritten reports one that cannot be read
			facts = rewritten
		}
	}
	manifests := map[string]controller.Manifest{}
	for _, manifest := range request.Manifests {
		if manifest.Object.GroupKind() != applicationKind {
			e.Gaps = append(e.Gaps, e.Unmodelled(set, set.String()+" generates only Applications, and was given "+manifest.Object.String()))
			return
		}
		manifests[manifest.Object.Name] = manifest
	}
	dropApplications(e, set, facts, func(name string) bool { _, stays := manifests[name]; return stays })
	for _, app := range generated(e, set) {
		if manifest, stays := manifests[app.Name]; stays {
			childRewritten(e, app, manifest)
		}
	}
}

func dropApplications(e *controller.Effects, set *inventory.Object, facts setFacts, stays func(name string) bool) {
	e.Requires(inventory.Scope{GroupKind: applicationKind, Namespace: set.Namespace})
	dropped := slices.DeleteFunc(generated(e, set), func(app *inventory.Object) bool { return stays(app.Name) })
	switch reason := set.String() + " no longer generates it"; deletesApplications(e, set, facts) {
	case yes:
		e.Delete(graph.Cleanup{Reason: reason}, dropped...)
	case maybe:
		e.Delete(graph.Cleanup{Possible: true, Reason: reason + ", and its controller's policy, which was not found, may allow deletes"}, dropped...)
	case no:
		for _, app := range dropped {
			e.Remark(app, reason+", but its policy forbids deletes")
		}
	}
}

// setRewritten follows a sync that applies the manifest of an ApplicationSet.
func setRewritten(e *controller.Effects, set *inventory.Object, manifest controller.Manifest) {
	was, collected := controller.Read(e, setDetail, set)
	is, err := readSet(manifest.Body)
	if err != nil {
		e.Gaps = append(e.Gaps, e.Unmodelled(set, "in the manifest of "+set.String()+", "+err.Error()))
	}
	if !collected || err != nil || isSynced(e, set) {
		return
	}
	if was.Preserve && !is.Preserve {
		e.Remark(set, "the sync turns preserveResourcesOnDeletion off, so deleting one of its Applications will from then on delete that one's objects")
	}
	switch {
	case is.Listed != nil:
		dropApplications(e, set, is, is.lists)
	case is.Generators != was.Generators || allowsDeletes(is.Policy) && !allowsDeletes(was.Policy):
		e.Gaps = append(e.Gaps, e.Unmodelled(set, "the sync changes the generators or the policy of "+set.String()+", whose new Applications were not given"))
		return
	}
	for _, app := range generated(e, set) {
		switch {
		case is.Listed != nil && !is.lists(app.Name):
		case isSynced(e, app) && (is.Destination != was.Destination || was.lists(app.Name) && is.Listed[app.Name].Destination != was.Listed[app.Name].Destination):
			// Its own sync goes by the destination that it has now.
			e.Gaps = append(e.Gaps, e.Unmodelled(set, "the sync changes where "+set.String()+" sends its Applications; give the Applications that it will generate too"))
		case !isSynced(e, app) && (is.Template != was.Template || is.Listed[app.Name] != was.Listed[app.Name]):
			e.Gaps = append(e.Gaps, e.Unmodelled(set, "the sync changes what "+set.String()+" gives its Applications to deploy, and their new manifests were not given"))
		}
	}
}

func describeSet(e *controller.Effects, set *inventory.Object) controller.Application {
	described := controller.Application{Manager: setManager(set.Namespace, set.Name)}
	facts, collected := controller.Read(e, setDetail, set)
	described.Sources, described.Prunes = facts.Sources, collected && deletesApplications(e, set, facts) != no
	for _, app := range generated(e, set) {
		described.Members = append(described.Members, controller.Member{Object: app, Listed: true, Tracked: true, Prunable: described.Prunes})
	}
	for o, w := range workloadsIn(e, set.Namespace, "applicationset-controller") {
		if w.Stopped && set.Terminating() && set.HasFinalizer(resourcesFinalizer) {
			described.Stalled = append(described.Stalled, controller.Stall{
				Reason: "the ApplicationSet controller, " + o.String() + ", has no replicas", Advice: "Scale it up.", Remedy: controller.ScaleUp(o),
			})
		}
	}
	return described
}

func setManager(namespace, name string) controller.Manager {
	return controller.Manager{Tool: tool, Kind: setKind.Kind, Namespace: namespace, Name: name, Reconciles: true}
}

func setManagers(o *inventory.Object) (found []controller.Manager) {
	for _, owner := range o.Owners {
		if owner.Kind == setKind.Kind && strings.HasPrefix(owner.APIVersion, group+"/") && o.GroupKind() == applicationKind {
			found = append(found, setManager(o.Namespace, owner.Name))
		}
	}
	return found
}
