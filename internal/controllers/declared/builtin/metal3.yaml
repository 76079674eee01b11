# From the host state machine of baremetal-operator 0.13.2. Ironic does the wiping, unless cleaning is disabled.
name: metal3
title: baremetal-operator
evidence: run
versions: ">=0.13.0 <0.14.0"
operator:
  selectors: [webhook=metal3-io-v1alpha1-baremetalhost, control-plane=controller-manager]
  image: baremetal-operator
rules:
- kind: BareMetalHost.metal3.io
  finalizers: [baremetalhost.metal3.io]
  withoutFinalizer: true # a manifest has none, and stands for a host that has
  variables:
  - name: state
    expression: object.status.provisioning.?state.orValue('')
  - name: deprovisioned
    expression: >-
      object.status.?operationalStatus.orValue('') != 'detached' && (state in ['provisioning', 'provisioned', 'deprovisioning'] ||
      state == '' && !('baremetalhost.metal3.io' in object.metadata.finalizers))
  destroys:
  - when: deprovisioned && object.spec.?automatedCleaningMode.orValue('') != 'disabled'
    what: disk
    message: the host is deprovisioned, which can wipe its disks
    uncertain: state == ''
  - when: deprovisioned
    what: machine
    message: the host is deprovisioned and powered off; cleaning is disabled, so its disks are not wiped
  - when: state == 'externally provisioned' && object.status.?operationalStatus.orValue('') != 'detached'
    what: machine
    message: the host, which something else provisioned, is powered off; its disks are not wiped
  holds: >-
    ${deprovisioned && object.spec.?automatedCleaningMode.orValue('') != 'disabled'
    ? 'the host is deprovisioned, which can wipe its disks' : 'the record of the host is lost; its disks are not wiped'}
- kind: Secret
  finalizers: [baremetalhost.metal3.io/secret]
  waitsFor:
  - {kind: BareMetalHost.metal3.io, owner: true, until: terminating}
- kind: HardwareData.metal3.io
  finalizers: [baremetalhost.metal3.io/hardwareData]
  waitsFor:
  - {kind: BareMetalHost.metal3.io, owner: true, until: terminating}
examples:
- name: a provisioned host is wiped
  objects:
  - &operator
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: operator, namespace: metal3, labels: {webhook: metal3-io-v1alpha1-baremetalhost}}
    spec: {template: {spec: {containers: [{image: "quay.io/metal3-io/baremetal-operator:v0.13.2"}]}}}
  - &host
    apiVersion: metal3.io/v1alpha1
    kind: BareMetalHost
    metadata: {name: host, namespace: site, finalizers: [baremetalhost.metal3.io]}
    status: {provisioning: {state: provisioned}}
  - &secret
    apiVersion: v1
    kind: Secret
    metadata: {name: bmc, namespace: site, finalizers: [baremetalhost.metal3.io/secret], ownerReferences: [{kind: BareMetalHost, name: host}]}
  - &hardware
    apiVersion: metal3.io/v1alpha1
    kind: HardwareData
    metadata:
      {name: host, namespace: site, finalizers: [baremetalhost.metal3.io/hardwareData],
       ownerReferences: [{kind: BareMetalHost, name: host, blockOwnerDeletion: true}]}
  delete: [BareMetalHost/host]
  cascade: foreground
  expect: {deleted: [Secret/bmc, HardwareData/host], destroys: [disk]}
- name: its credentials and its hardware data wait for it
  objects: [*operator, *host, *secret, *hardware]
  delete: [Secret/bmc, HardwareData/host]
  expect: {stuck: [Secret/bmc, HardwareData/host]}
- name: a detached host is left as it is
  objects: [*operator, {<<: *host, status: {operationalStatus: detached, provisioning: {state: provisioned}}}]
  delete: [BareMetalHost/host]
  expect: {says: [its disks are not wiped]}
- name: with cleaning disabled, the disks stay
  objects: [*operator, {<<: *host, spec: {automatedCleaningMode: disabled}}]
  delete: [BareMetalHost/host]
  expect: {destroys: [machine]}
- name: a host with no status may be wiped
  objects: [{apiVersion: metal3.io/v1alpha1, kind: BareMetalHost, metadata: {name: host, namespace: site}}]
  delete: [BareMetalHost/host]
  expect: {mayDestroy: [disk]}
