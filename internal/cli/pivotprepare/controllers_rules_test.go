//go:build controllers

package pivotprepare_test

import (
	"slices"
	"testing"

	"github.com/kubectl-owner/kubectl-owner/internal/controllers/controller"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/ruletest"
	"github.com/kubectl-owner/kubectl-owner/internal/dev/testcluster"
)

// judgesTheBuiltInRules has the three controllers judge the rule sets cluster-api, capm3 and metal3. It deletes CRDs, so it comes last.
func (d *datacentre) judgesTheBuiltInRules(t *testing.T) {
	patch(t, d.source.Cluster, d.source.deployment(t, operator), `{"metadata":{"labels":{"webhook":"metal3-io-v1alpha1-baremetalhost"}}}`)
	if testcluster.Size(0, 1) > 0 {
		t.Run("one at a time", func(t *testing.T) {
			f := d.newFleet(t, "singly", layout{workers: 1})
			f.deletes([]string{"machine/" + f.workers(d.source)[0].GetName()}, "Machine recreated", "Metal3Machine deleted", "BareMetalHost kept")
			f.awaitSteady(d.source)
			f.deletes([]string{"machinedeployment/workers"}, "MachineSet deleted", "Machine deleted", "Metal3Machine deleted", "BareMetalHost kept")
			f.deletes([]string{"cluster/edge"}, "Machine deleted", "Metal3Cluster deleted", "BareMetalHost kept")
		})
		t.Run("a namespace", func(t *testing.T) {
			d.newFleet(t, "whole", layout{workers: 1}).deletes([]string{"namespace/whole"}, "Cluster deleted", "Machine deleted", "BareMetalHost deleted")
		})
	}
	t.Run("hosts, a CRD and what is left", func(t *testing.T) {
		f := d.newFleet(t, "objects", layout{workers: 1, others: []hostSort{provisionedHost, detachedHost, spareHost}})
		f.deletes([]string{"baremetalhost/provisioned", "baremetalhost/detached", "baremetalhost/spare", "secret/control-plane-bmc"},
			"BareMetalHost deleted", "HardwareData deleted", "Secret deleted", "Secret stuck")
		f.deletes([]string{"crd/clusters.cluster.x-k8s.io"},
			"Cluster deleted", "MachineDeployment deleted", "Machine deleted", "Metal3Machine deleted", "Metal3Cluster deleted", "BareMetalHost kept")
		f.deletes([]string{"crd/baremetalhosts.metal3.io", "namespace/objects"}, "Namespace deleted", "BareMetalHost deleted")
	})
}

// deletes also checks that the hosts whose disks are said to be lost are just those that are deprovisioned.
func (f *fleet) deletes(args []string, words ...string) {
	t := f.t
	t.Helper()
	trial, states := ruletest.Predict(t, f.source.Cluster, f.namespace, args...).Expect(t, words...), f.watchStates()
	ruletest.Judge(t, f.hurry, trial.Delete(t))
	var said, deprovisioned []string
	for _, loss := range trial.Outside {
		if loss.What == controller.Disk && loss.Object.Namespace == f.namespace {
			said = append(said, loss.Object.Name)
		}
	}
	for name, seen := range states() {
		if slices.Contains(seen, "deprovisioning") {
			deprovisioned = append(deprovisioned, name)
		}
	}
	slices.Sort(deprovisioned)
	same(t, "the hosts that '"+trial.String()+"' deprovisions", deprovisioned, said)
}

// hurry is step, for as long as there are hosts.
func (f *fleet) hurry() {
	if crd := f.source.Get(f.t, "apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "baremetalhosts.metal3.io"); crd != nil && crd.GetDeletionTimestamp() == nil {
		f.step(f.source)
	}
}
