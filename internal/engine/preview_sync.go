package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers"
	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/gate"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/helm"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/selection"
	"github.com/kubectl-owner/kubectl-owner/internal/source"
	"github.com/kubectl-owner/kubectl-owner/internal/source/dump"
	"github.com/kubectl-owner/kubectl-owner/internal/source/input"
	"github.com/kubectl-owner/kubectl-owner/internal/text"
)

// SyncRequest is a commit, as what it renders to.
type SyncRequest struct {
	PreviewOptions
	// Namespace is that of the applications, or empty for any.
	Namespace string
	// Application is that of the only render. Without it, each render is named after its own.
	Application *selection.Target
	Renders     []input.Render
}

// PreviewSync says what GitOps controllers would delete once their applications have those manifests.
func PreviewSync(ctx context.Context, from source.Source, request SyncRequest) (*Previewed, error) {
	reading, err := from.Read(ctx, source.Options{Namespace: request.Namespace, Needs: predict.Needs})
	if err != nil {
		return nil, err
	}
	var syncs []controller.Sync
	impacted, err := impactOf(ctx, reading, func() (_ predict.Scenario, err error) {
		syncs, err = request.syncs(reading.Inventory)
		return predict.Scenario{Syncs: syncs}, err
	})
	if err != nil {
		return nil, err
	}
	if len(impacted.Impact.Requested()) == 0 {
		impacted.Gaps = inventory.SortGaps(slices.Concat(impacted.Impact.Gaps, gapsOverSyncs(reading.Inventory)))
	}
	change := gate.Change{Subject: "the sync of " + text.Count(len(syncs), "application"), Namespace: request.Namespace}
	if len(syncs) == 1 {
		change.Subject, change.Owner = "the sync of "+syncs[0].Application.String(), new(syncs[0].Application.Ref())
	}
	previewed, err := request.judge(reading, impacted, change)
	if err != nil {
		return nil, err
	}
	for _, sync := range syncs {
		previewed.Applications = append(previewed.Applications, sync.Application.Ref())
	}
	slices.SortFunc(previewed.Applications, inventory.CompareRefs)
	return previewed, nil
}

// gapsOverSyncs are those of an inventory's gaps that bear on a sync which deletes nothing: over applications, their settings, and what
// an update acts on. A controller's own rules report the members that they could not see, so no other refusal can hide a delete.
func gapsOverSyncs(inv *inventory.Inventory) []inventory.Gap {
	deciding := map[string]bool{"*": true, "configmaps": true, "appprojects.argoproj.io": true}
	for _, kind := range slices.Concat(controllers.ApplicationKinds, controller.SpecDetail.Kinds) {
		deciding[inv.Catalog.ResourceName(kind)], deciding["*."+kind.Group] = true, true
	}
	deciding[inv.Catalog.ResourceName(graph.Claim)] = true
	return slices.DeleteFunc(slices.Clone(inv.Gaps()), func(gap inventory.Gap) bool { return gap.Reason != inventory.NotInDump && !deciding[gap.Resource] })
}

func (r SyncRequest) syncs(inv *inventory.Inventory) ([]controller.Sync, error) {
	if r.Application != nil {
		application, err := r.named(inv)
		if err != nil {
			return nil, err
		}
		return []controller.Sync{syncOf(application, r.Renders[0])}, nil
	}
	byName, err := r.applicationsByName(inv)
	if err != nil {
		return nil, err
	}
	syncs, paths := make([]controller.Sync, len(r.Renders)), map[*inventory.Object]string{}
	for i, render := range r.Renders {
		path := dump.Name(render.Path)
		application, err := theOnly(byName[strings.ToLower(render.Name())])
		if err != nil {
			return nil, fmt.Errorf("%s %w", path, err)
		}
		if other, twice := paths[application]; twice {
			return nil, fmt.Errorf("%s and %s are both of %s; give one file or folder for it", other, path, application)
		}
		syncs[i], paths[application] = syncOf(application, render), path
		syncs[i].OneOfAll = true
	}
	return syncs, nil
}

func syncOf(application *inventory.Object, render input.Render) controller.Sync {
	documents := slices.DeleteFunc(slices.Clone(render.Documents), func(d dump.Document) bool {
		return application.Type.Kind == "HelmRelease" && helm.InCRDsFolder(d.Object.Type.Kind, d.Source)
	})
	return controller.Sync{Application: application, Manifests: ManifestsOf(documents)}
}

func (r SyncRequest) named(inv *inventory.Inventory) (*inventory.Object, error) {
	target := *r.Application
	for _, kind := range controllers.ApplicationKinds {
		if strings.EqualFold(target.Type, kind.Kind) { // other projects have an Application too
			target.Type = kind.String()
		}
	}
	application, err := target.Find(inv, r.Namespace)
	if err == nil && !slices.Contains(controllers.ApplicationKinds, application.GroupKind()) {
		err = fmt.Errorf("%s is no Application or ApplicationSet of Argo CD, and no Kustomization or HelmRelease of Flux", application)
	}
	return application, err
}

// applicationsByName lists the applications under each name that a render of theirs may have. Those that the commit makes are among them.
func (r SyncRequest) applicationsByName(inv *inventory.Inventory) (map[string][]*inventory.Object, error) {
	byName := map[string][]*inventory.Object{}
	add := func(o *inventory.Object) {
		if r.Namespace == "" || o.Namespace == r.Namespace {
			kind := strings.ToLower(o.Type.Kind)
			for _, name := range []string{o.Name, o.Namespace + "_" + o.Name, kind + "_" + o.Namespace + "_" + o.Name} {
				byName[name] = append(byName[name], o)
			}
		}
	}
	for _, kind := range controllers.ApplicationKinds {
		for _, o := range inv.OfKind(kind) {
			add(o)
		}
	}
	for _, render := range r.Renders {
		for _, document := range render.Documents {
			o := document.Object
			if !slices.Contains(controllers.ApplicationKinds, o.GroupKind()) || slices.ContainsFunc(byName[o.Name], func(known *inventory.Object) bool {
				return known.GroupKind() == o.GroupKind() && (o.Namespace == "" || known.Namespace == o.Namespace)
			}) || !inv.ProvesAbsent(o.Key()) {
				continue
			}
			for _, need := range predict.Needs {
				if need.Applies(o) {
					if err := need.Collect(o, document.JSON); err != nil {
						return nil, fmt.Errorf("%s: %w", document.Place, err)
					}
				}
			}
			add(o)
		}
	}
	return byName, nil
}

func theOnly(applications []*inventory.Object) (*inventory.Object, error) {
	const forms = "NAME, NAMESPACE_NAME or KIND_NAMESPACE_NAME"
	switch len(applications) {
	case 0:
		return nil, fmt.Errorf("is named after no application that could be read, or that another render makes; call it %s", forms)
	case 1:
		return applications[0], nil
	default:
		return nil, fmt.Errorf("could be of %s or %s; call it %s", applications[0], applications[1], forms)
	}
}
