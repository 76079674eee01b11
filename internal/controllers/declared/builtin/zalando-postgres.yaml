# From Cluster.Delete in Zalando's postgres-operator 2.0.1. By default it uses neither a finalizer nor owner references.
name: zalando-postgres
title: Zalando's Postgres operator
evidence: read
versions: ">=2.0.0 <2.1.0"
operator:
  selectors: [application=postgres-operator, app.kubernetes.io/name=postgres-operator]
  image: postgres-operator
rules:
- kind: postgresql.acid.zalan.do
  finalizers: [postgres-operator.acid.zalan.do]
  withoutFinalizer: true
  variables:
  # Its settings are in an OperatorConfiguration if one is named, and otherwise in a ConfigMap.
  - name: resource
    find:
      kind: OperatorConfiguration.acid.zalan.do
      namespace: ${operator.?namespace.orValue('')}
      name: ${operator.env.?POSTGRES_OPERATOR_CONFIGURATION_OBJECT.orValue('')}
  - name: mapName
    expression: "has(operator.env.POSTGRES_OPERATOR_CONFIGURATION_OBJECT) ? [''] : operator.env.?CONFIG_MAP_NAME.orValue('').split('/')"
  - name: settings
    find:
      kind: ConfigMap
      namespace: "${size(mapName) > 1 ? mapName[0] : operator.?namespace.orValue('')}"
      name: ${mapName[size(mapName) - 1]}
  - name: nameLabel
    expression: resource.configuration.kubernetes.?cluster_name_label.or(settings.data.?cluster_name_label).orValue('cluster-name')
  - name: ownLabels
    expression: >-
      has(resource.configuration.kubernetes.cluster_labels) && resource.configuration.kubernetes.cluster_labels != {'application': 'spilo'} ||
      settings.data.?cluster_labels.orValue('application:spilo') != 'application:spilo'
  - name: deletesClaims
    expression: >-
      string(resource.configuration.kubernetes.?enable_persistent_volume_claim_deletion
      .or(settings.data.?enable_persistent_volume_claim_deletion).orValue(true)) != 'false'
  - name: deletesSecrets
    expression: string(resource.configuration.kubernetes.?enable_secrets_deletion.or(settings.data.?enable_secrets_deletion).orValue(true)) != 'false'
  # With these set, it deletes only a cluster that carries today's date or its own name in an annotation.
  - name: guarded
    expression: >-
      resource.configuration.kubernetes.?delete_annotation_date_key.or(settings.data.?delete_annotation_date_key).orValue('') != '' ||
      resource.configuration.kubernetes.?delete_annotation_name_key.or(settings.data.?delete_annotation_name_key).orValue('') != ''
  deletes:
  - &labelled
    kind: StatefulSet.apps
    labels: &labels
      ${nameLabel}: ${object.metadata.name}
    where: &its ownLabels || candidate.metadata.labels.?application.orValue('') in ['spilo', 'db-connection-pooler', 'spilo-logical-backup']
    uncertain: guarded || ownLabels
  - {<<: *labelled, kind: Pod}
  - {<<: *labelled, kind: Service}
  - {<<: *labelled, kind: Endpoints}
  - {<<: *labelled, kind: ConfigMap}
  - {<<: *labelled, kind: Deployment.apps}
  - {<<: *labelled, kind: CronJob.batch}
  - {<<: *labelled, kind: PodDisruptionBudget.policy}
  - {<<: *labelled, kind: Secret, when: deletesSecrets}
  - {<<: *labelled, kind: PersistentVolumeClaim, when: deletesClaims}
  storedIn:
  - {kind: PersistentVolumeClaim, labels: *labels, where: *its}
  spares:
  - kind: PersistentVolumeClaim
    when: "!deletesClaims"
    labels: *labels
    where: *its
    because: enable_persistent_volume_claim_deletion is false
examples:
- name: by default the claims go, by their labels
  objects:
  - &cluster {apiVersion: acid.zalan.do/v1, kind: postgresql, metadata: {name: orders, namespace: shop}}
  - {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: orders, namespace: shop, labels: &spilo {application: spilo, cluster-name: orders}}}
  - {apiVersion: v1, kind: Secret, metadata: {name: postgres.orders.credentials, namespace: shop, labels: *spilo}}
  - &claim {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: pgdata-orders-0, namespace: shop, labels: *spilo}, spec: {volumeName: disk}}
  - &volume
    apiVersion: v1
    kind: PersistentVolume
    metadata: {name: disk}
    spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: pgdata-orders-0}}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: pgdata-stock-0, namespace: shop, labels: {application: spilo, cluster-name: stock}}}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: other, namespace: shop, labels: {cluster-name: orders}}}
  delete: [postgresql/orders]
  expect:
    deleted: [StatefulSet/orders, Secret/postgres.orders.credentials, PersistentVolumeClaim/pgdata-orders-0, PersistentVolume/disk]
    destroys: [disk]
- name: a setting in its ConfigMap keeps them
  objects:
  - *cluster
  - *claim
  - *volume
  - &operator
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: operator, namespace: ops, labels: {application: postgres-operator}}
    spec: {template: {spec: {containers: [{image: "ghcr.io/zalando/postgres-operator:v2.0.1", env: [{name: CONFIG_MAP_NAME, value: settings}]}]}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: ops}, data: {enable_persistent_volume_claim_deletion: "false"}}
  delete: [postgresql/orders]
  expect: {says: [enable_persistent_volume_claim_deletion is false]}
- name: its settings are read if a mirror has renamed its image
  objects:
  - *cluster
  - *claim
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: dumps, namespace: shop, labels: {application: pgdump, version: orders}}}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: pgdata, namespace: shop, labels: {application: spilo, version: orders}}}
  - <<: *operator
    spec: {template: {spec: {containers: [{image: "mirror/zalando-postgres-operator:v2.0.1", env: [{name: CONFIG_MAP_NAME, value: settings}]}]}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: ops}, data: {cluster_name_label: version, cluster_labels: "application:spilo"}}
  delete: [postgresql/orders]
  expect: {deleted: [PersistentVolumeClaim/pgdata]}
- name: with an image of another name they are not known
  objects:
  - *cluster
  - {<<: *operator, spec: {template: {spec: {containers: [{image: "pgo:v2"}]}}}}
  delete: [postgresql/orders]
  expect: {incomplete: true}
- name: a delete annotation in its OperatorConfiguration may keep them
  objects:
  - *cluster
  - *claim
  - *volume
  - <<: *operator
    spec: {template: {spec: {containers: [{image: postgres-operator, env: [{name: POSTGRES_OPERATOR_CONFIGURATION_OBJECT, value: settings}]}]}}}
  - apiVersion: acid.zalan.do/v1
    kind: OperatorConfiguration
    metadata: {name: settings, namespace: ops}
    configuration: {kubernetes: {delete_annotation_name_key: delete-clustername}}
  delete: [postgresql/orders]
  expect: {mayBeDeleted: [PersistentVolumeClaim/pgdata-orders-0, PersistentVolume/disk], mayDestroy: [disk]}
