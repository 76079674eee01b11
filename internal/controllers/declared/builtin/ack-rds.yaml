# From ACK's RDS controller 1.11.1. The policy is the object's, else its namespace's, else the controller's.
name: ack-rds
title: ACK's RDS controller
evidence: read
versions: ">=1.11.0 <1.12.0"
operator:
  selectors: ["app.kubernetes.io/name in (ack-rds-controller, rds-chart)"]
  image: rds-controller
rules:
- kind: DBInstance.rds.services.k8s.aws
  finalizers: [finalizers.rds.services.k8s.aws/DBInstance]
  variables: &variables
  - name: home
    find:
      kind: Namespace
      name: ${object.metadata.namespace}
  # The controller sees a namespace's annotation only through a cache that it does not always run.
  - name: watched
    expression: operator.flags[?'watch-namespace'].orValue('')
  - name: heeded
    expression: >-
      (watched == '' || watched.contains(',')) && !(operator.flags[?'enable-carm'].orValue('true').lowerAscii() in ['false', 'f', '0']) &&
      !(object.metadata.namespace in ['kube-system', 'kube-public', 'kube-node-lease'])
  - name: deletes
    expression: >-
      object.metadata.annotations[?'services.k8s.aws/read-only'].orValue('').lowerAscii() != 'true' &&
      object.metadata.annotations[?'services.k8s.aws/deletion-policy']
      .or(heeded ? home.metadata.annotations[?'rds.services.k8s.aws/deletion-policy'] : optional.none())
      .orValue(operator.flags[?'deletion-policy'].orValue('delete')) == 'delete'
  - name: ending
    expression: >-
      (object.metadata.annotations[?'rds.services.k8s.aws/skip-final-snapshot'].orValue('').lowerAscii() in ['false', 'f', '0']
      ? ', after a final snapshot' : ', with no final snapshot') + '; annotate it with services.k8s.aws/deletion-policy=retain to keep it'
  storedIn:
  - kind: DBCluster.rds.services.k8s.aws
    when: has(object.spec.dbClusterIdentifier)
    fields:
      spec.dbClusterIdentifier: ${object.spec.dbClusterIdentifier}
  destroys:
  - when: deletes && has(object.spec.dbClusterIdentifier)
    what: machine
    message: removes the instance ${object.spec.dbInstanceIdentifier}; cluster ${object.spec.dbClusterIdentifier} keeps the data
  - when: deletes
    what: database
    uncertain: &protected object.spec.?deletionProtection.orValue(false)
    message: destroys the RDS instance ${object.spec.dbInstanceIdentifier}${ending}
- kind: DBCluster.rds.services.k8s.aws
  finalizers: [finalizers.rds.services.k8s.aws/DBCluster]
  variables: *variables
  destroys:
  - when: deletes
    what: database
    uncertain: *protected
    message: destroys the RDS cluster ${object.spec.dbClusterIdentifier}${ending}
examples:
- name: by default the database goes, with no snapshot
  objects:
  - &instance
    apiVersion: rds.services.k8s.aws/v1alpha1
    kind: DBInstance
    metadata: {name: db, namespace: shop, finalizers: [finalizers.rds.services.k8s.aws/DBInstance]}
    spec: {dbInstanceIdentifier: orders}
  - apiVersion: rds.services.k8s.aws/v1alpha1
    kind: DBCluster
    metadata: {name: db, namespace: shop, finalizers: [finalizers.rds.services.k8s.aws/DBCluster]}
    spec: {dbClusterIdentifier: stock, deletionProtection: true}
  delete: [DBInstance/db, DBCluster/db]
  expect: {destroys: [database], mayDestroy: [database], says: ["destroys the RDS instance orders, with no final snapshot"]}
- name: an Aurora instance holds no data of its own
  objects:
  - {<<: *instance, spec: {dbInstanceIdentifier: reader, dbClusterIdentifier: stock}}
  delete: [DBInstance/db]
  expect: {destroys: [machine], says: [cluster stock keeps the data]}
- name: its namespace can retain it
  objects: [*instance, {apiVersion: v1, kind: Namespace, metadata: {name: shop, annotations: {rds.services.k8s.aws/deletion-policy: retain}}}]
  delete: [DBInstance/db]
  expect: {}
- name: so can the controller
  objects:
  - *instance
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: rds, namespace: ack-system, labels: {app.kubernetes.io/name: rds-chart}}
    spec:
      template:
        spec:
          containers:
          - {image: "rds-controller:1.11.1", args: [--deletion-policy, $(DELETION_POLICY)], env: [{name: DELETION_POLICY, value: retain}]}
  delete: [DBInstance/db]
  expect: {}
- name: a controller that watches one namespace does not read its annotation
  objects:
  - *instance
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop, annotations: {rds.services.k8s.aws/deletion-policy: retain}}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: rds, namespace: shop, labels: {app.kubernetes.io/name: rds-chart}}
    spec: {template: {spec: {containers: [{image: "rds-controller:1.11.1", args: [--watch-namespace, shop]}]}}}
  delete: [DBInstance/db]
  expect: {destroys: [database]}
