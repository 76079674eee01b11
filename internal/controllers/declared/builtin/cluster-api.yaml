# From the reconcileDelete functions of Cluster API 1.14.2.
name: cluster-api
title: Cluster API
evidence: run
versions: ">=1.14.0 <1.15.0"
operator:
  selectors: [cluster.x-k8s.io/provider=cluster-api]
  image: cluster-api-controller
rules:
- kind: Cluster.cluster.x-k8s.io
  finalizers: [cluster.cluster.x-k8s.io]
  deletes:
  - &descendants
    kind: MachineDeployment.cluster.x-k8s.io
    labels:
      cluster.x-k8s.io/cluster-name: ${object.metadata.name}
    owned: true
    waits: true
  - {<<: *descendants, kind: MachinePool.cluster.x-k8s.io}
  - {<<: *descendants, kind: MachineSet.cluster.x-k8s.io}
  - {<<: *descendants, kind: Machine.cluster.x-k8s.io}
  - {ref: spec.controlPlaneRef, waits: true}
  - {ref: spec.infrastructureRef, waits: true}
  destroys:
  - what: cluster
    message: the workload cluster ${object.metadata.name} is torn down, with all that is stored in it
- kind: Cluster.cluster.x-k8s.io
  when: object.spec.?paused.orValue(false)
  note: it is paused, so Cluster API acts only once it is resumed
- kind: MachineDeployment.cluster.x-k8s.io
  finalizers: [cluster.x-k8s.io/machinedeployment]
  deletes:
  - {kind: MachineSet.cluster.x-k8s.io, owned: true, waits: true}
- kind: MachineSet.cluster.x-k8s.io
  finalizers: [cluster.x-k8s.io/machineset]
  deletes:
  - {kind: Machine.cluster.x-k8s.io, owned: true, waits: true}
- kind: Machine.cluster.x-k8s.io
  finalizers: [machine.cluster.x-k8s.io]
  deletes:
  - {ref: spec.infrastructureRef, waits: true}
  - {ref: spec.bootstrap.configRef, waits: true}
  recreatedBy: {kind: MachineSet.cluster.x-k8s.io, owner: true}
  destroys:
  - when: has(object.status.nodeRef.name)
    what: machine
    message: node ${object.status.nodeRef.name} leaves the workload cluster, and its machine is given up
- kind: MachinePool.cluster.x-k8s.io
  evidence: read
  finalizers: [machinepool.cluster.x-k8s.io]
  deletes:
  - {ref: spec.template.spec.infrastructureRef, waits: true}
  - {ref: spec.template.spec.bootstrap.configRef, waits: true}
  destroys:
  - {what: machine, message: "the pool's nodes leave the workload cluster, and their machines are given up"}
examples:
- name: a Cluster takes its machines and its infrastructure, even if it is told to orphan them
  objects:
  - &operator
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: capi, namespace: capi-system, labels: {cluster.x-k8s.io/provider: cluster-api}}
    spec: {template: {spec: {containers: [{image: "registry.k8s.io/cluster-api/cluster-api-controller:v1.14.2"}]}}}
  - &cluster
    apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    metadata: {name: edge, namespace: site, finalizers: [cluster.cluster.x-k8s.io]}
    spec: {paused: true, infrastructureRef: {apiGroup: infrastructure.example.com, kind: Network, name: edge}}
  - &network {apiVersion: infrastructure.example.com/v1, kind: Network, metadata: {name: edge, namespace: site}}
  - &deployment
    apiVersion: cluster.x-k8s.io/v1beta2
    kind: MachineDeployment
    metadata:
      {name: workers, namespace: site, finalizers: [cluster.x-k8s.io/machinedeployment],
       labels: {cluster.x-k8s.io/cluster-name: edge}, ownerReferences: [{kind: Cluster, name: edge}]}
  - &set
    apiVersion: cluster.x-k8s.io/v1beta2
    kind: MachineSet
    metadata: {name: workers-1, namespace: site, finalizers: [cluster.x-k8s.io/machineset], ownerReferences: [{kind: MachineDeployment, name: workers}]}
  - &machine
    apiVersion: cluster.x-k8s.io/v1beta1
    kind: Machine
    metadata: {name: worker, namespace: site, finalizers: [machine.cluster.x-k8s.io], ownerReferences: [{kind: MachineSet, name: workers-1}]}
    spec: {infrastructureRef: {apiVersion: infrastructure.example.com/v1, kind: Server, name: worker}}
    status: {nodeRef: {name: node-1}}
  - &server {apiVersion: infrastructure.example.com/v1, kind: Server, metadata: {name: worker, namespace: site}}
  delete: [Cluster/edge]
  cascade: orphan
  expect:
    deleted: [Network/edge, MachineDeployment/workers, MachineSet/workers-1, Machine/worker, Server/worker]
    destroys: [cluster, machine]
    says: [it is paused, node node-1 leaves]
- name: a MachineSet replaces a Machine
  objects: [*operator, *cluster, *network, *deployment, *set, *machine, *server]
  delete: [Machine/worker]
  expect: {recreated: [Machine/worker], deleted: [Server/worker], destroys: [machine]}
- name: without the operator, the losses stand and so does the gap
  objects: [*cluster, *network, *deployment, *set, *machine, *server]
  delete: [Machine/worker]
  expect: {deleted: [Server/worker], destroys: [machine], incomplete: true, says: [seems not to be installed]}
- name: a MachinePool takes its infrastructure
  objects:
  - *server
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: MachinePool
    metadata: {name: pool, namespace: site, finalizers: [machinepool.cluster.x-k8s.io]}
    spec: {template: {spec: {infrastructureRef: {apiGroup: infrastructure.example.com, kind: Server, name: worker}}}}
  delete: [MachinePool/pool]
  expect: {deleted: [Server/worker], destroys: [machine]}
