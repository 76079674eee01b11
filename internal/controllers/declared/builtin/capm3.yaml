# From the machine and cluster managers of cluster-api-provider-metal3 1.13.2.
name: capm3
title: CAPM3
evidence: run
versions: ">=1.13.0 <1.14.0"
operator:
  selectors: [cluster.x-k8s.io/provider=infrastructure-metal3]
  image: cluster-api-provider-metal3
rules:
- kind: Metal3Machine.infrastructure.cluster.x-k8s.io
  finalizers: [metal3machine.infrastructure.cluster.x-k8s.io]
  variables:
  - name: host
    find:
      kind: BareMetalHost.metal3.io
      fields:
        spec.consumerRef.kind: Metal3Machine
        spec.consumerRef.name: ${object.metadata.name}
  - name: inUse
    expression: host.status.provisioning.?state.orValue('') in ['provisioning', 'provisioned', 'deprovisioning']
  deletes:
  - kind: Metal3DataClaim.infrastructure.cluster.x-k8s.io
    name: ${object.metadata.name}
  spares:
  - kind: BareMetalHost.metal3.io
    owned: true
    disowns: true
    because: the host is released, for another machine to take
  destroys:
  - when: inUse && host.spec.?automatedCleaningMode.orValue('') != 'disabled'
    what: disk
    of: host
    message: the host is deprovisioned, which can wipe its disks
  - when: inUse
    what: machine
    of: host
    message: the host is deprovisioned; cleaning is disabled, so its disks are not wiped
# The user data goes too, unless the Machine names it.
- kind: Metal3Machine.infrastructure.cluster.x-k8s.io
  finalizers: [metal3machine.infrastructure.cluster.x-k8s.io]
  variables:
  - name: machine
    find: {kind: Machine.cluster.x-k8s.io, owner: true}
  deletes:
  - kind: Secret
    when: "!has(machine.spec.bootstrap.dataSecretName)"
    name: ${object.status.userData.?name.orValue('')}
    uncertain: true
- kind: Metal3Cluster.infrastructure.cluster.x-k8s.io
  finalizers: [metal3cluster.infrastructure.cluster.x-k8s.io]
  variables:
  - name: cluster
    find: {kind: Cluster.cluster.x-k8s.io, owner: true}
  waitsFor:
  - kind: Machine.cluster.x-k8s.io
    when: has(cluster.metadata.name)
    labels:
      cluster.x-k8s.io/cluster-name: ${cluster.metadata.name}
examples:
- name: a machine's host is wiped and released, and not collected
  objects:
  - &operator
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: capm3, namespace: capm3-system, labels: {cluster.x-k8s.io/provider: infrastructure-metal3}}
    spec: {template: {spec: {containers: [{image: "quay.io/metal3-io/cluster-api-provider-metal3:v1.13.2"}]}}}
  - &machine
    apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
    kind: Metal3Machine
    metadata: {name: worker, namespace: site, finalizers: [metal3machine.infrastructure.cluster.x-k8s.io]}
  - &host
    apiVersion: metal3.io/v1alpha1
    kind: BareMetalHost
    metadata: {name: host, namespace: site, ownerReferences: [{kind: Metal3Machine, name: worker}]}
    spec: {consumerRef: {kind: Metal3Machine, name: worker}}
    status: {provisioning: {state: provisioned}}
  delete: [Metal3Machine/worker]
  expect: {destroys: [disk], says: [the host is released]}
- name: in the foreground, the collector may get to the host first
  objects: [*operator, *machine, *host]
  delete: [Metal3Machine/worker]
  cascade: foreground
  expect: {mayBeDeleted: [BareMetalHost/host], destroys: [disk]}
- name: a Metal3Cluster waits for the cluster's Machines
  objects:
  - *operator
  - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: edge, namespace: site}}
  - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, metadata: {name: worker, namespace: site, labels: {cluster.x-k8s.io/cluster-name: edge}}}
  - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
    kind: Metal3Cluster
    metadata: {name: edge, namespace: site, finalizers: [metal3cluster.infrastructure.cluster.x-k8s.io], ownerReferences: [{kind: Cluster, name: edge}]}
  delete: [Metal3Cluster/edge]
  expect: {stuck: [Metal3Cluster/edge]}
