package guard

import (
	"flag"
	"os"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

var record = flag.Bool("record", false, "write testdata/format-1.yaml, which is only for an action that is new")

// A change to the CEL would make every installed policy read as edited.
func TestAPolicyOfFormatOneIsStillTrusted(t *testing.T) {
	const path = "testdata/format-1.yaml"
	set := inventory.Ref{APIVersion: "apps/v1", Kind: "StatefulSet", Namespace: "shop", Name: "db"}
	p := Protection{Object: set}
	for _, action := range []Action{Delete, Evict, ScaleDown, RollOut, SetWhenDeleted, SetWhenScaled, SetReclaim, ChangeClaimRef} {
		g := Guard{Request: Request{Action: action, Object: set}, Resource: "statefulsets", AllowsOrphan: action == Delete, Loses: "it"}
		if action == ScaleDown {
			g.Keeps = Replicas{2, 1, 2, true}
		}
		p.Guards = append(p.Guards, g)
	}
	if *record {
		encoded, err := yaml.JSONToYAML(OwnPolicy(p, Deny).Manifest())
		if err != nil || os.WriteFile(path, encoded, 0o600) != nil {
			t.Fatal("cannot record: ", err)
		}
	}
	stored, err := os.ReadFile(path)
	if err == nil {
		stored, err = yaml.YAMLToJSON(stored)
	}
	o := &inventory.Object{}
	if err == nil {
		err = Detail.Collect(o, stored)
	}
	if f, _ := Detail.Of(o); err != nil || f.Edited || f.Record == nil || len(f.Record.Protections[0].Guards) != len(p.Guards) {
		t.Errorf("got %+v, %v", f, err)
	}
}
