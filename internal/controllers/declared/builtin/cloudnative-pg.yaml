# From CloudNativePG 1.30.2. A Cluster has no finalizer: it owns its claims and Secrets, so the collector takes those.
name: cloudnative-pg
title: CloudNativePG
evidence: run
versions: ">=1.30.0 <1.31.0"
operator:
  selectors: [app.kubernetes.io/name=cloudnative-pg]
  image: cloudnative-pg
rules:
- kind: Cluster.postgresql.cnpg.io
  deletes:
  - kind: ConfigMap
    name: cnpg-default-monitoring
    where: has(operator.env.MONITORING_QUERIES_CONFIGMAP) && candidate.metadata.namespace != operator.namespace
    keptBy: &monitored
      kind: Cluster.postgresql.cnpg.io
      where: "!candidate.spec.monitoring.?disableDefaultQueries.orValue(false)"
  - kind: Secret
    name: cnpg-default-monitoring
    where: has(operator.env.MONITORING_QUERIES_SECRET) && candidate.metadata.namespace != operator.namespace
    keptBy: *monitored
  spares:
  - kind: Backup.postgresql.cnpg.io
    fields:
      spec.cluster.name: ${object.metadata.name}
    where: size(candidate.metadata.ownerReferences) == 0
    because: a backup outlives its cluster
# PostgreSQL's own Pods clear these finalizers, so the operator alone cannot bear them out.
- kind: Database.postgresql.cnpg.io
  evidence: read
  finalizers: [cnpg.io/deleteDatabase]
  variables:
  - name: cluster
    find: &cluster
      kind: Cluster.postgresql.cnpg.io
      name: ${object.spec.cluster.name}
  storedIn: [*cluster]
  destroys:
  - when: object.spec.?databaseReclaimPolicy.orValue('retain') == 'delete' && has(cluster.metadata.name)
    what: database
    message: "drops the database ${object.spec.name} of cluster ${object.spec.cluster.name}; set spec.databaseReclaimPolicy: retain to keep it"
examples:
- name: the last Cluster in a namespace takes the default queries, and leaves its backups
  objects:
  - &operator
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: cnpg, namespace: cnpg-system, labels: {app.kubernetes.io/name: cloudnative-pg}}
    spec:
      template:
        spec:
          containers:
          - {image: "ghcr.io/cloudnative-pg/cloudnative-pg:1.30.2", env: [{name: MONITORING_QUERIES_CONFIGMAP, value: cnpg-default-monitoring}]}
  - &orders {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: orders, namespace: shop}}
  - &map {apiVersion: v1, kind: ConfigMap, metadata: {name: cnpg-default-monitoring, namespace: shop}}
  - {apiVersion: postgresql.cnpg.io/v1, kind: Backup, metadata: {name: nightly, namespace: shop}, spec: {cluster: {name: orders}}}
  delete: [Cluster/orders]
  expect: {deleted: [ConfigMap/cnpg-default-monitoring], says: [a backup outlives its cluster]}
- name: another Cluster keeps the default queries
  objects: [*operator, *orders, *map, {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: stock, namespace: shop}}]
  delete: [Cluster/orders]
  expect: {}
- name: a Database is dropped if its policy is delete
  objects:
  - *operator
  - *orders
  - &database
    apiVersion: postgresql.cnpg.io/v1
    kind: Database
    metadata: {name: app, namespace: shop, finalizers: [cnpg.io/deleteDatabase]}
    spec: {name: app, cluster: {name: orders}, databaseReclaimPolicy: delete}
  delete: [Database/app]
  expect: {destroys: [database], says: [drops the database app]}
- name: by default it is retained
  objects: [*operator, *orders, {<<: *database, spec: {name: app, cluster: {name: orders}}}]
  delete: [Database/app]
  expect: {}
