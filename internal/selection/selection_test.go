package selection

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
)

func TestArgumentsSelectAsInKubectl(t *testing.T) {
	dump := inventorytest.Dump(t)
	for _, id := range []string{
		"serving.knative.dev/v1 Service shop/web", "v1 Service shop/web", "apps/v1 Deployment shop/web",
		"apps/v1 Deployment blog/web", "v1 Namespace shop", "v1 Node n1",
	} {
		dump.Add(id)
	}
	for line, want := range map[string]string{
		"":                        "[namespace/shop deployment.apps/web service/web service.serving.knative.dev/web]",
		"deploy,nodes":            "[node/n1 deployment.apps/web]",
		"Service web":             "[service/web]",
		"services.serving/web":    "[service.serving.knative.dev/web]",
		"deployments.v1.apps/web": "[deployment.apps/web]",
		"no/n1 svc/web":           "[node/n1 service/web]",
		"deploy/api":              `Deployment "api" not found in namespace "shop"`,
		"deploy svc/web":          "cannot follow the type",
		"shop/deploy/web":         "a namespace goes in -n",
		"jobs":                    `no objects of type "jobs"`,
	} {
		var selection *Selection
		targets, err := ParseTargets(strings.Fields(line))
		if err == nil {
			selection, err = Select(dump.Inventory, targets, "shop", nil)
		}
		got := fmt.Sprint(err)
		if err == nil {
			var names []string
			for _, o := range selection.Objects(dump.Inventory) {
				names = append(names, o.Ref().TypeName())
			}
			got = fmt.Sprint(names)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", line, got, want)
		}
	}
	if _, err := (Target{"deploy", "web"}).Find(dump.Inventory, ""); err == nil || !strings.Contains(err.Error(), "choose with -n") {
		t.Errorf("a name in two namespaces gave %v", err)
	}
}
