package report_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	. "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/graph"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
	"github.com/kubectl-owner/kubectl-owner/internal/predict"
	"github.com/kubectl-owner/kubectl-owner/internal/report"
)

// database adds a StatefulSet with a Pod, and a claim whose volume is destroyed with it.
func database(b *Builder, name string) *inventory.Object {
	set := b.Add("apps/v1 StatefulSet shop/"+name, Body("spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}"))
	b.Add("v1 Pod shop/"+name+"-0", OwnedBy(set, Controller))
	b.Add("v1 PersistentVolumeClaim shop/data-"+name+"-0", OwnedBy(set), Body("spec: {volumeName: pv-"+name+"}"))
	b.Add("v1 PersistentVolume pv-"+name, Body("spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: data-"+name+"-0}}"))
	return set
}

func cascadeOf(b *Builder, page report.Page, targets ...*inventory.Object) string {
	var s predict.Scenario
	for _, target := range targets {
		s.Deletes = append(s.Deletes, graph.Delete{Object: target})
	}
	impact := predict.New(b.Inventory).Impact(s)
	impact.SearchUsers().Finish(nil, nil)
	var out strings.Builder
	page.Out = &out
	page.Cascade(&page, report.Cascade{Subject: "the delete", NoGate: true, Closing: "Nothing was changed.", Impact: impact, Report: report.New(b.Inventory, nil, impact.Gaps)})
	return out.String()
}

func TestFourObjectsFitInTenLines(t *testing.T) {
	b := Cluster(t, predict.SnapshotNeeds...)
	if diff := cmp.Diff(`deleted  StatefulSet shop/db           requested
deleted  ├─ PersistentVolumeClaim data-db-0
deleted  │  └─ PersistentVolume pv-db  its reclaim policy is Delete
         │        ! its disk is destroyed, with the data of claim shop/data-db-0
deleted  └─ Pod db-0

The delete reaches 4 objects: 4 deleted. Nothing was changed.
Data is destroyed: 1 disk.
`, cascadeOf(b, report.Page{Width: 80}, database(b, "db"))); diff != "" {
		t.Error(diff)
	}
}

func TestDataComesFirstThenWhatIsUsedThenTheRestByCount(t *testing.T) {
	b := Cluster(t, predict.SnapshotNeeds...)
	app := b.Add("example.com/v1 App shop/app")
	b.Add("v1 ConfigMap shop/alone", OwnedBy(app))
	b.Add("v1 Service shop/shared", OwnedBy(app), OwnedBy(b.Add("example.com/v1 App shop/other")))
	b.Add("v1 Pod shop/job-1", OwnedBy(b.Add("batch/v1 Job shop/job", OwnedBy(app))))
	b.Add("v1 Secret shop/login", OwnedBy(app))
	b.Add("apps/v1 Deployment shop/web", Body("spec: {template: {spec: {volumes: [{secret: {secretName: login}}]}}}"))
	Own(app, database(b, "db"))
	if diff := cmp.Diff(`deleted  App shop/app                     requested
deleted  ├─ StatefulSet db
deleted  │  ├─ PersistentVolumeClaim data-db-0
deleted  │  │  └─ PersistentVolume pv-db  its reclaim policy is Delete
         │  │        ! its disk is destroyed, with the data of claim shop/data-db-0
deleted  │  └─ Pod db-0
deleted  ├─ Secret login                  its values are lost
         │     ! Deployment shop/web mounts this Secret, and its next Pod will not start
deleted  ├─ Job job
deleted  │  └─ Pod job-1
deleted  ├─ ConfigMap alone
kept     └─ Service shared                still owned by App shop/other

The delete reaches 10 objects: 9 deleted and 1 kept. Nothing was changed.
Data is destroyed: 1 disk. Deployment shop/web still uses what goes.
`, cascadeOf(b, report.Page{}, app)); diff != "" {
		t.Error(diff)
	}
}

func TestAHugeCascadeFoldsAndStillCountsEveryLoss(t *testing.T) {
	b := Cluster(t, predict.SnapshotNeeds...)
	namespace := b.Add("v1 Namespace shop")
	for i := range 300 {
		database(b, fmt.Sprint("db", i))
		web := b.Add(fmt.Sprint("apps/v1 Deployment shop/web", i))
		for j := range 12 {
			set := b.Add(fmt.Sprint("apps/v1 ReplicaSet shop/web", i, "-", j), OwnedBy(web))
			b.Add(fmt.Sprint("v1 Pod shop/web", i, "-", j), OwnedBy(set))
		}
	}
	out := cascadeOf(b, report.Page{}, namespace)
	drawn := strings.Count(out, "! its disk is destroyed")
	if strings.Count(out, "\n") > 70 || drawn == 0 || !strings.Contains(out, fmt.Sprintf("(%d with data to lose)", 300-drawn)) ||
		!strings.HasSuffix(out, "\nData is destroyed: 300 disks.\n") {
		t.Errorf("folded:\n%s", out)
	}
	if wide := cascadeOf(b, report.Page{Wide: true}, namespace); strings.Count(wide, "\ndeleted ") != len(b.Objects())-1 {
		t.Errorf("-o wide draws %d of %d objects", strings.Count(wide, "\ndeleted ")+1, len(b.Objects()))
	}
}

func TestOwnersInACycleAreEachDrawnOnce(t *testing.T) {
	b := Cluster(t, predict.SnapshotNeeds...)
	namespace, one := b.Add("v1 Namespace shop"), b.Add("v1 ConfigMap shop/one")
	Own(b.Add("v1 ConfigMap shop/two", OwnedBy(one)), one)
	out := cascadeOf(b, report.Page{}, namespace)
	if !regexp.MustCompile(`\ndeleted  └─ ConfigMap one .*\ndeleted     └─ ConfigMap two\n\n`).MatchString(out) {
		t.Errorf("got:\n%s", out)
	}
}
