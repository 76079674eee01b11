package pivotprepare_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-owner/kubectl-owner/internal/pivot"
)

// kind is one that the tests use. All but the built-in ones get a CRD with no schema.
type kind struct {
	apiVersion, plural string
	global             bool
	installed          bool // by `clusterctl init`, which labels the CRD
}

const (
	capi   = "cluster.x-k8s.io/v1beta2"
	metal3 = "metal3.io/v1alpha1"
	infra  = "infrastructure." + capi
)

var kinds = map[string]kind{
	"Secret":         {apiVersion: "v1"},
	"ConfigMap":      {apiVersion: "v1"},
	"ServiceAccount": {apiVersion: "v1"},
	"Deployment":     {apiVersion: "apps/v1"},
	"Phantom":        {apiVersion: "gone.example.com/v1"}, // never served, so the collector leaves references to it

	"Provider":                  {apiVersion: "clusterctl.cluster.x-k8s.io/v1alpha3", plural: "providers"},
	"Cluster":                   {apiVersion: capi, plural: "clusters", installed: true},
	"ClusterClass":              {apiVersion: capi, plural: "clusterclasses", installed: true},
	"Machine":                   {apiVersion: capi, plural: "machines", installed: true},
	"ClusterResourceSet":        {apiVersion: "addons." + capi, plural: "clusterresourcesets", installed: true},
	"ClusterResourceSetBinding": {apiVersion: "addons." + capi, plural: "clusterresourcesetbindings", installed: true},
	"Metal3Machine":             {apiVersion: infra, plural: "metal3machines", installed: true},
	"RackTemplate":              {apiVersion: infra, plural: "racktemplates", installed: true},

	"BareMetalHost":         {apiVersion: metal3, plural: "baremetalhosts"},
	"HardwareData":          {apiVersion: metal3, plural: "hardwaredata"},
	"HostFirmwareSettings":  {apiVersion: metal3, plural: "hostfirmwaresettings"},
	"FirmwareSchema":        {apiVersion: metal3, plural: "firmwareschemas"},
	"HostUpdatePolicy":      {apiVersion: metal3, plural: "hostupdatepolicies"},
	"BMCEventSubscription":  {apiVersion: metal3, plural: "bmceventsubscriptions"},
	"HostNetworkAttachment": {apiVersion: metal3, plural: "hostnetworkattachments"},

	"Rack":  {apiVersion: "example.com/v1", plural: "racks"},
	"Cable": {apiVersion: "example.com/v1", plural: "cables"},
	"Site":  {apiVersion: "example.com/v1", plural: "sites", global: true},
}

func crdName(kindName string) string {
	k := kinds[kindName]
	return k.plural + "." + schema.FromAPIVersionAndKind(k.apiVersion, kindName).Group
}

func crdManifest(kindName string) string {
	k := kinds[kindName]
	gvk := schema.FromAPIVersionAndKind(k.apiVersion, kindName)
	labels, scope := "{}", "Namespaced"
	if k.installed {
		labels = "{" + pivot.SeenLabel + ": ''}"
	}
	if k.global {
		scope = "Cluster"
	}
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %s, labels: %s}
spec:
  group: %s
  scope: %s
  names: {kind: %s, plural: %s}
  versions:
  - name: %s
    served: true
    storage: true
    subresources: {status: {}}
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`, crdName(kindName), labels, gvk.Group, scope, kindName, k.plural, gvk.Version)
}

// object is a manifest in the making. Its body is valid under the real CRDs too.
type object struct {
	kind string
	meta metav1.ObjectMeta
	body string
}

func newObject(kindName, name, body string) *object {
	return &object{kind: kindName, body: body, meta: metav1.ObjectMeta{
		Name: name, Labels: map[string]string{}, Annotations: map[string]string{},
	}}
}

func (o *object) in(namespace string) *object {
	o.meta.Namespace = namespace
	return o
}

func (o *object) labelled(key, value string) *object {
	o.meta.Labels[key] = value
	return o
}

func (o *object) annotated(key, value string) *object {
	o.meta.Annotations[key] = value
	return o
}

func (o *object) ownedBy(owners ...*object) *object {
	for _, owner := range owners {
		uid := "@" + owner.kind + "/" + owner.meta.Name
		if owner.kind == "Phantom" {
			uid = "phantom-" + owner.meta.Name
		}
		ref := metav1.OwnerReference{APIVersion: kinds[owner.kind].apiVersion, Kind: owner.kind, Name: owner.meta.Name, UID: types.UID(uid)}
		if !slices.Contains(o.meta.OwnerReferences, ref) {
			o.meta.OwnerReferences = append(o.meta.OwnerReferences, ref)
		}
	}
	return o
}

func manifests(objects ...*object) string {
	var out strings.Builder
	for _, o := range objects {
		meta, _ := json.Marshal(o.meta)
		fmt.Fprintf(&out, "---\napiVersion: %s\nkind: %s\nmetadata: %s\n%s\n", kinds[o.kind].apiVersion, o.kind, meta, o.body)
	}
	return out.String()
}

func secret(name string) *object { return newObject("Secret", name, "stringData: {value: example}") }

func deployment(name, image string) *object {
	return newObject("Deployment", name, `spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: manager, image: "`+image+`"}]}}`)
}

// imagePassword is in every host's status, and must reach no report, journal, list or snapshot.
const imagePassword = "hunter2"

const imageURL = "https://images:" + imagePassword + "@192.0.2.1/os.raw"

// host has the BMC Secret NAME-bmc, unless more of its spec says otherwise.
func host(name, state string, spec ...string) *object {
	if !strings.Contains(strings.Join(spec, ""), "bmc:") {
		spec = append(spec, "bmc: {address: 'redfish://192.0.2.9', credentialsName: "+name+"-bmc}")
	}
	switch state {
	case "provisioned":
		spec = append(spec, "image: {url: '"+imageURL+"'}")
	case "externally provisioned":
		spec = append(spec, "externallyProvisioned: true")
	}
	o := newObject("BareMetalHost", name, "spec: {online: "+fmt.Sprint(state != "available")+", "+strings.Join(spec, ", ")+"}\n")
	o.meta.Finalizers = []string{"baremetalhost.metal3.io"}
	if state != "" {
		o.body += "status: " + hostStatus(state)
	}
	return o
}

func hostStatus(state string) string {
	return `{"lastUpdated": "2026-02-01T08:00:00Z", "operationalStatus": "OK", "errorCount": 0, "errorMessage": "",` +
		` "provisioningFailCount": 0, "poweredOn": true, "hardware": {"hostname": "h"}, "provisioning": {"ID": "7", "state": "` + state + `",` +
		` "image": {"url": "` + imageURL + `"}}}`
}

// withBMC returns the hosts, each with a BMC Secret that it owns.
func withBMC(hosts ...*object) []*object {
	objects := slices.Clone(hosts)
	for _, h := range hosts {
		objects = append(objects, secret(h.meta.Name+"-bmc").ownedBy(h))
	}
	return objects
}

func cluster(name, spec string) *object {
	return newObject("Cluster", name, "spec: {"+spec+`}
status:
  initialization: {infrastructureProvisioned: true}
  conditions: [{type: ControlPlaneInitialized, status: "True", reason: Up, message: "", lastTransitionTime: "2026-02-01T08:00:00Z"}]`)
}

const plainCluster = "controlPlaneEndpoint: {host: 192.0.2.2, port: 6443}"

// workload is a Cluster with one machine, whose Metal3Machine comes last.
func workload() []*object {
	edge := cluster("edge", plainCluster)
	machine := newObject("Machine", "edge-a", `spec:
  clusterName: edge
  bootstrap: {dataSecretName: edge-a}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Machine, name: edge-a}
status: {nodeRef: {name: blade-a}}`).ownedBy(edge)
	return []*object{
		edge, secret("edge-apiserver-etcd-client"), machine, secret("edge-a").ownedBy(machine),
		newObject("Metal3Machine", "edge-a", "spec: {customDeploy: {method: install}}").ownedBy(machine).annotated("metal3.io/BareMetalHost", "metal3/blade-a"),
	}
}

const consumed = "consumerRef: {apiVersion: " + infra + ", kind: Metal3Machine, name: edge-a}, userData: {name: edge-a}"

// sample is a namespace to be moved, and the labels on CRDs, by their names.
type sample struct {
	name, manifests string
	crdLabels       map[string][]string
}

func ownSamples() []sample {
	return []sample{currentCAPM3(), oldCAPM3(), halfLabelled()}
}

// currentCAPM3 has a host whose status CAPM3 carries, with every sort of need, and a spare.
func currentCAPM3() sample {
	blade := host("blade-a", "provisioned", consumed, "networkData: {name: blade-net}",
		"networkInterfaces: [{name: eth0, hostNetworkAttachment: {name: storage}}]").annotated(pivot.BlockMoveAnnotation, "")
	spare := host("blade-b", "available", "image: {url: 'oci://192.0.2.1/os', ociAuthSecretName: pull}")
	settings := newObject("HostFirmwareSettings", "blade-a", "spec: {settings: {}}").ownedBy(blade)
	return sample{name: "current-capm3", manifests: manifests(slices.Concat(workload(), withBMC(blade, spare), []*object{
		secret("blade-net"), secret("pull"), secret("alert-headers"), settings,
		newObject("HardwareData", "blade-a", "spec: {hardware: {hostname: h}}").ownedBy(blade),
		newObject("FirmwareSchema", "vendor", "spec: {schema: {}}").ownedBy(settings),
		newObject("HostUpdatePolicy", "blade-b", "spec: {firmwareUpdates: onReboot}"),
		newObject("HostNetworkAttachment", "storage", "spec: {mode: access, nativeVLAN: 20}"),
		newObject("BMCEventSubscription", "alerts", "spec: {hostName: blade-a, httpHeadersRef: {name: alert-headers}}"),
	})...)}
}

// oldCAPM3 has a host that its Metal3Machine owns, and that has no block-move.
func oldCAPM3() sample {
	objects := workload()
	blade := host("blade-a", "provisioned", consumed).ownedBy(objects[len(objects)-1])
	return sample{name: "old-capm3", manifests: manifests(append(objects, withBMC(blade)...)...)}
}

// halfLabelled has hosts that share a Secret, one of them labelled, and one that someone paused long ago.
func halfLabelled() sample {
	const shared = "bmc: {address: 'redfish://192.0.2.9', credentialsName: chassis}"
	a := host("blade-a", "externally provisioned", shared).labelled(pivot.MoveLabel, "no")
	b := host("blade-b", "provisioned", shared).annotated(pivot.PausedAnnotation, "maintenance").annotated(pivot.StatusAnnotation, hostStatus("available"))
	return sample{
		name: "half-labelled", manifests: manifests(a, b, secret("chassis").ownedBy(a, b)),
		crdLabels: map[string][]string{crdName("BareMetalHost"): {pivot.SeenLabel}},
	}
}
