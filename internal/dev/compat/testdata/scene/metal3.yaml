# A Cluster with a host in use and a spare, and a Rack and a Site for --crd.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: edge, namespace: metal3}
spec: {controlPlaneEndpoint: {host: 192.0.2.2, port: 6443}}
status:
  initialization: {infrastructureProvisioned: true}
  conditions: [{type: ControlPlaneInitialized, status: "True"}]
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: edge-a
  namespace: metal3
  ownerReferences: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: edge, uid: "@Cluster/edge"}]
spec: {clusterName: edge}
status: {nodeRef: {name: blade-a}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Machine
metadata:
  name: edge-a
  namespace: metal3
  annotations: {metal3.io/BareMetalHost: metal3/blade-a}
  ownerReferences: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, name: edge-a, uid: "@Machine/edge-a"}]
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata: {name: blade-a, namespace: metal3, finalizers: [baremetalhost.metal3.io]}
spec:
  bmc: {address: "redfish://192.0.2.9", credentialsName: blade-a-bmc}
  consumerRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: Metal3Machine, namespace: metal3, name: edge-a}
  networkData: {name: blade-a-network}
status: {lastUpdated: "2026-02-01T08:00:00Z", operationalStatus: OK, poweredOn: true, provisioning: {ID: "7", state: provisioned}}
---
apiVersion: metal3.io/v1alpha1
kind: BareMetalHost
metadata: {name: blade-b, namespace: metal3, finalizers: [baremetalhost.metal3.io]}
spec:
  bmc: {address: "redfish://192.0.2.10", credentialsName: blade-b-bmc}
status: {lastUpdated: "2026-02-01T08:00:00Z", operationalStatus: OK, poweredOn: false, provisioning: {ID: "8", state: available}}
---
apiVersion: v1
kind: Secret
metadata:
  name: blade-a-bmc
  namespace: metal3
  ownerReferences: [{apiVersion: metal3.io/v1alpha1, kind: BareMetalHost, name: blade-a, uid: "@BareMetalHost/blade-a"}]
stringData: {password: example}
---
{apiVersion: v1, kind: Secret, metadata: {name: blade-a-network, namespace: metal3}, stringData: {networkData: example}}
---
{apiVersion: v1, kind: Secret, metadata: {name: blade-b-bmc, namespace: metal3}, stringData: {password: example}}
---
{apiVersion: example.com/v1, kind: Rack, metadata: {name: rack-1, namespace: metal3}}
---
{apiVersion: example.com/v1, kind: Site, metadata: {name: north}}
