# From ShouldDelete in crossplane-runtime, and Crossplane's claim reconciler. A composite owns what it composes.
name: crossplane
title: Crossplane
evidence: read
versions: ">=2.3.0 <2.6.0"
rules:
- kind: "*"
  finalizers: [finalizer.managedresource.crossplane.io]
  variables:
  - name: policies
    expression: object.spec.?managementPolicies.orValue(['*'])
  - name: orphans
    expression: object.spec.?deletionPolicy.orValue('Delete') == 'Orphan'
  - name: keep
    expression: >-
      has(object.spec.deletionPolicy) && policies == ['*'] ? 'set spec.deletionPolicy: Orphan' : 'leave Delete and * out of spec.managementPolicies'
  destroys:
  # A list of policies that names Delete overrides deletionPolicy.
  - when: "'Delete' in policies || '*' in policies && !orphans"
    what: cloud-resource
    message: >-
      destroys the ${object.kind} ${object.metadata.annotations[?'crossplane.io/external-name'].orValue(object.metadata.name)}
      of ${object.apiVersion.split('/')[0]}; ${keep} to keep it
- kind: "*"
  finalizers: [finalizer.apiextensions.crossplane.io]
  deletes:
  - ref: spec.resourceRef
examples:
- name: a claim takes its composite, and that the database
  objects:
  - apiVersion: example.com/v1
    kind: Database
    metadata: {name: orders, namespace: shop, finalizers: [finalizer.apiextensions.crossplane.io]}
    spec: {resourceRef: {apiVersion: example.com/v1, kind: XDatabase, name: orders-x1}}
  - {apiVersion: example.com/v1, kind: XDatabase, metadata: {name: orders-x1}}
  - apiVersion: rds.aws.upbound.io/v1beta1
    kind: Instance
    metadata:
      name: orders-x1-a
      annotations: {crossplane.io/external-name: orders}
      finalizers: [finalizer.managedresource.crossplane.io]
      ownerReferences: [{kind: XDatabase, name: orders-x1}]
    spec: {deletionPolicy: Delete}
  delete: [Database/orders]
  expect:
    deleted: [XDatabase/orders-x1, Instance/orders-x1-a]
    destroys: [cloud-resource]
    says: ["destroys the Instance orders of rds.aws.upbound.io; set spec.deletionPolicy: Orphan to keep it"]
- name: Orphan keeps it
  objects:
  - &bucket
    apiVersion: s3.aws.upbound.io/v1beta1
    kind: Bucket
    metadata: {name: logs, finalizers: [finalizer.managedresource.crossplane.io]}
    spec: {deletionPolicy: Orphan, managementPolicies: ["*"]}
  delete: [Bucket/logs]
  expect: {}
- name: so do policies without Delete
  objects: [{<<: *bucket, spec: {deletionPolicy: Delete, managementPolicies: [Observe, Create, Update]}}]
  delete: [Bucket/logs]
  expect: {}
- name: policies that name Delete override Orphan
  objects: [{<<: *bucket, spec: {deletionPolicy: Orphan, managementPolicies: [Observe, Delete]}}]
  delete: [Bucket/logs]
  expect: {destroys: [cloud-resource], says: [leave Delete and * out]}
