package pivot

import (
	"strings"
	"testing"

	it "github.com/kubectl-owner/kubectl-owner/internal/dev/inventorytest"
	"github.com/kubectl-owner/kubectl-owner/internal/inventory"
)

func TestWhatCarriesTheStatus(t *testing.T) {
	const (
		withHardware = `{"lastUpdated":"2026-02-01T08:00:00Z","provisioning":{"state":"provisioned"},"hardware":{"hostname":"a"}}`
		// CAPM3 encodes a Go struct, zero values and all, and leaves the hardware out.
		byCAPM3 = `{"provisioning":{"ID":"","state":"provisioned","image":{"url":""}},"lastUpdated":"2026-02-01T08:00:00Z",` +
			`"errorCount":0,"operationHistory":{"inspect":{"start":null}}}`
	)
	now := status("provisioned")
	for name, c := range map[string]struct {
		host         hostSpec
		hardwareData bool
		want         Carrier
		plan         []string
	}{
		"consumed, with block-move": {host: hostSpec{consumed, now, annotations{BlockMoveAnnotation: ""}}, want: ByCAPM3},
		"consumed under old CAPM3":  {host: hostSpec{consumed, now, nil}, want: NoCarrier, plan: []string{"a +paused +status"}},
		"not consumed":              {host: hostSpec{"", now, nil}, want: NoCarrier, plan: []string{"a +paused +status"}},
		"consumed, with HardwareData": {
			host: hostSpec{consumed, withHardware, annotations{BlockMoveAnnotation: ""}}, hardwareData: true, want: ByCAPM3,
		},
		"consumed, with hardware in its status alone": {
			host: hostSpec{consumed, withHardware, annotations{BlockMoveAnnotation: ""}}, want: NoCarrier, plan: []string{"a +paused +status"},
		},
		"consumed, but paused": {
			host: hostSpec{consumed, now, annotations{BlockMoveAnnotation: "", PausedAnnotation: "theirs"}},
			want: NoCarrier, plan: []string{"a +status"},
		},
		"paused and annotated": {host: carried(""), want: ByAnnotation},
		"annotated, not paused": {
			host: hostSpec{"", now, annotations{StatusAnnotation: now}}, want: NoCarrier, plan: []string{"a +paused"},
		},
		"stale, not paused": {
			host: hostSpec{"", now, annotations{StatusAnnotation: status("available")}}, want: NoCarrier, plan: []string{"a +status", "a +paused"},
		},
		"not JSON": {
			host: hostSpec{"", now, annotations{PausedAnnotation: "", StatusAnnotation: "{"}}, want: NoCarrier, plan: []string{"a +status"},
		},
		"just arrived": {host: hostSpec{"", "", annotations{PausedAnnotation: "", StatusAnnotation: now}}, want: ByAnnotation},
		"no hardware, with HardwareData": {
			host: hostSpec{"", withHardware, annotations{PausedAnnotation: "", StatusAnnotation: byCAPM3}}, hardwareData: true, want: ByAnnotation,
		},
		"no hardware, and no HardwareData": {
			host: hostSpec{"", withHardware, annotations{PausedAnnotation: "", StatusAnnotation: byCAPM3}}, want: NoCarrier, plan: []string{"a +status"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, SeenLabel, HierarchyLabel)
			if c.host.spec == consumed {
				l.machine("a")
			}
			a := l.host("a", c.host)
			if c.hardwareData {
				l.define("metal3.io/v1alpha1 HardwareData", SeenLabel)
				l.Add("metal3.io/v1alpha1 HardwareData lab/a", it.OwnedBy(a))
			}
			assessed, prepared := l.assess(), l.prepare(inLab)
			same(t, "carrier", assessed.Hosts[0].Carrier, c.want)
			same(t, "whether it is an error", len(assessed.Findings) > 0, c.want == NoCarrier)
			same(t, "plan", edits(prepared.Plan), c.plan)
			same(t, "findings once prepared", found(t, prepared.Findings), nil)
		})
	}
}

func TestWhatSpoilsAMove(t *testing.T) {
	failing := `{"lastUpdated":"2026-02-01T08:00:00Z","operationalStatus":"error","provisioning":{"state":"registering"}}`
	for name, c := range map[string]struct {
		build func(lab)
		want  []string
	}{
		"an operation": {
			func(l lab) {
				l.host("a", hostSpec{"", status("inspecting"), annotations{PausedAnnotation: "", StatusAnnotation: status("inspecting")}})
			},
			[]string{"error host-busy a"},
		},
		"a failed operation, set aside": {
			func(l lab) {
				l.host("a", hostSpec{"", failing, annotations{PausedAnnotation: "", StatusAnnotation: failing}})
			},
			[]string{"warning host-busy a"},
		},
		"a host being deleted": {func(l lab) { l.host("a", carried(""), it.Terminating("operator")) }, []string{"error host-busy a"}},
		"no status at all":     {func(l lab) { l.host("a", hostSpec{}) }, []string{"error host-without-status a"}},
		"block-move that nobody lifts": {
			func(l lab) {
				h := carried(consumed)
				h.annotations[BlockMoveAnnotation] = ""
				l.host("a", h)
				l.Add("infrastructure."+capi+"Metal3Machine lab/m", it.Label(MoveLabel, ""), hasTaken("a"))
				l.Add("v1 Secret lab/s", it.Label(MoveLabel, ""), it.Annotation(BlockMoveAnnotation, ""))
				l.Add("v1 Secret lab/not-chosen", it.Annotation(BlockMoveAnnotation, ""))
			},
			[]string{"error move-blocked a", "warning move-blocked s"},
		},
		"a consumer that stays": {
			func(l lab) {
				l.host("a", carried(consumed))
				l.Add("infrastructure."+capi+"Metal3Machine lab/m", hasTaken("a"))
			},
			[]string{"warning consumer-left-behind a"},
		},
		"Secrets that stay or are missing": {
			func(l lab) {
				l.host("a", carried("userData: {name: here}, metaData: {name: there, namespace: vault}, networkData: {name: nowhere}"))
				l.Add("v1 Secret lab/here")
				l.Add("v1 Secret vault/there")
			},
			[]string{"error need-left-behind here", "warning need-left-behind there", "warning need-missing a"},
		},
		"a Secret that is deleted, and still in use": {
			func(l lab) {
				l.host("a", carried("bmc: {credentialsName: held}"))
				l.Add("v1 Secret lab/held", it.Terminating("operator"))
			},
			[]string{"error need-left-behind held"},
		},
		"GitOps": {
			func(l lab) {
				l.host("argo", carried(""), it.Annotation("argocd.argoproj.io/tracking-id", "x:metal3.io/BareMetalHost:lab/argo"))
				l.host("old-argo", carried(""), it.Label("app.kubernetes.io/instance", "x"))
				l.host("flux", carried(""), it.Label("kustomize.toolkit.fluxcd.io/name", "x"))
				l.host("helm", carried(""), it.Label("app.kubernetes.io/instance", "x"), it.Annotation("meta.helm.sh/release-name", "x"))
			},
			[]string{"warning host-tracked-by-gitops argo", "warning host-tracked-by-gitops flux", "warning host-tracked-by-gitops old-argo"},
		},
		"what the collector then takes": {
			func(l lab) {
				set := l.Add("apps/v1 StatefulSet lab/set", it.OwnedBy(l.cluster()))
				l.Add("v1 PersistentVolumeClaim lab/claim", it.OwnedBy(set))
				l.Add("v1 Secret lab/secret", it.OwnedBy(set))
			},
			[]string{"error deleted-after-move claim", "error deleted-after-move secret", "warning deleted-after-move set"},
		},
		"a health check": {
			func(l lab) {
				l.define(capi+"MachineHealthCheck", SeenLabel)
				l.Add(capi+"MachineHealthCheck lab/workers", it.Label(MoveLabel, ""))
				l.machine("a")
				l.host("a", carried(consumed))
			},
			[]string{"info health-check-after-move workers"},
		},
		"Cluster API not ready": {
			func(l lab) {
				l.Add(capi+"Cluster lab/paused", it.Body(readyCluster+"spec: {paused: true}"))
				l.Add(capi+"Cluster lab/annotated", it.Body(readyCluster), it.Annotation(clusterPausedAnnotation, ""))
				l.Add(capi + "Cluster lab/new")
				l.Add(capi+"Cluster lab/no-control-plane", it.Body(readyCluster+"spec: {controlPlaneRef: {name: x}}"))
				l.Add(capi+"Cluster lab/no-class", it.Body(readyCluster+"spec: {topology: {classRef: {name: x, namespace: classes}}}"))
				l.Add(capi+"Cluster lab/v1beta1", it.Body(`status: {infrastructureReady: true, conditions: [{type: ControlPlaneInitialized, status: "True"}]}`))
				l.Add(capi+"ClusterClass lab/class", it.Annotation(clusterPausedAnnotation, ""))
				l.Add(capi + "Machine lab/no-node")
			},
			[]string{
				"error move-refused annotated", "error move-refused class", "error move-refused new", "error move-refused no-class",
				"error move-refused no-control-plane", "error move-refused no-node", "error move-refused paused",
			},
		},
		"references that trip clusterctl": {
			func(l lab) {
				c := l.Add(capi+"Cluster lab/c", it.Body(readyCluster))
				l.Add("v1 Secret lab/stale", it.OwnedBy(c, it.Stale))
				l.Add("v1 Secret lab/retired", it.OwnedBy(c, it.As("cluster.x-k8s.io/v1alpha4", "Cluster")))
			},
			[]string{"error move-refused stale", "warning move-refused retired"},
		},
		"a Cluster with an owner that stays": {
			func(l lab) {
				l.Add(capi+"Cluster lab/c", it.Body(readyCluster), it.OwnedBy(l.Add("v1 ConfigMap lab/fleet")))
			},
			[]string{"error object-left-behind c"},
		},
		"the wrong namespace": {func(l lab) { l.Add(hostType + " other/a") }, []string{"error hosts-elsewhere lab"}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, SeenLabel, HierarchyLabel)
			c.build(l)
			assessed := l.assess()
			same(t, "findings", found(t, assessed.Findings), c.want)
			same(t, "gaps", assessed.Gaps, []inventory.Gap{})
		})
	}
}

func TestADumpDoesNotGuess(t *testing.T) {
	l := lab{it.Dump(t, Needs()...), t}
	l.define(hostType, SeenLabel, HierarchyLabel)
	l.host("sure", carried(""))
	l.host("owner-not-dumped", carried(""), it.OwnedBy(l.Unlisted(capi+"Cluster lab/c")))
	l.host("owner-a-manifest", carried(""), it.OwnedBy(l.Add(capi+"Cluster lab/d", it.UID(""), it.Body(readyCluster)), it.Stale))
	assessed := l.assess()
	verdicts := map[string][2]bool{}
	for _, h := range assessed.Hosts {
		verdicts[h.Object.Name] = [2]bool{h.Moves, h.Unknown}
	}
	same(t, "moves and unknown", verdicts, map[string][2]bool{
		"sure": {true, false}, "owner-not-dumped": {false, true}, "owner-a-manifest": {false, true},
	})
	same(t, "findings", found(t, assessed.Findings), nil)
	var unread []string
	for _, gap := range assessed.Gaps {
		unread = append(unread, strings.Split(gap.Resource, ".")[0])
	}
	same(t, "gaps", unread, []string{
		"bmceventsubscriptions", "clusters", "clusters", "customresourcedefinitions", "dataimages", "hardwaredatas",
		"hostfirmwarecomponentses", "hostfirmwaresettingses", "hostupdatepolicies", "preprovisioningimages",
	})
}

func TestAnOlderSnapshotIsAGap(t *testing.T) {
	l := newLab(t, SeenLabel, HierarchyLabel)
	l.host("a", hostSpec{}).Details = nil
	assessed := l.assess()
	same(t, "carrier", assessed.Hosts[0].Carrier, UnknownCarry)
	same(t, "the gap's reason", assessed.Gaps[0].Reason, inventory.NotCollected)
	same(t, "held", l.prepare(inLab).Held, "baremetalhosts.metal3.io could not be read")
}

func TestTheTargetMustServeTheStoredVersion(t *testing.T) {
	l, target := newLab(t), newLab(t)
	l.host("a", carried(""))
	target.Catalog.Resource(HostKind).Versions = []string{"v1"}
	same(t, "findings", found(t, Assess(l.Inventory, target.Inventory, inLab).Findings),
		[]string{"error host-left-behind a", "error target-lacks-kind baremetalhosts.metal3.io"})
}
