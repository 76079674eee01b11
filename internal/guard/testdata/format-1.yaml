apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  annotations:
    kubectl-owner/protections: '{"format":1,"mode":"deny","protections":[{"object":{"apiVersion":"apps/v1","kind":"StatefulSet","namespace":"shop","name":"db"},"guards":[{"action":"delete","object":{"apiVersion":"apps/v1","kind":"StatefulSet","namespace":"shop","name":"db"},"resource":"statefulsets","allowsOrphan":true,"loses":"it"},{"action":"evict","object":{"apiVersion":"apps/v1","kind":"StatefulSet","namespace":"shop","name":"db"},"resource":"statefulsets","loses":"it"},{"action":"scale-down","object":{"apiVersion":"apps/v1","kind":"StatefulSet","namespace":"shop","name":"db"},"keeps":{"replicas":2,"firstOrdinal":1,"lastOrdinal":2,"unlessRetained":true},"resource":"statefulsets","loses":"it"},{"action":"roll-out","object":{"apiVersion":"apps/v1","kind":"StatefulSet","namespace":"shop","name":"db"},"resource":"statefulsets","loses":"it"},{"action":"set-when-deleted","object":{"apiVersion":"apps/v1","kind":"StatefulSet","namespace":"shop","name":"db"},"resource":"statefulsets","loses":"it"},{"action":"set-when-scaled","object":{"apiVersion":"apps/v1","kind":"StatefulSet","namespace":"shop","name":"db"},"resource":"statefulsets","loses":"it"},{"action":"set-reclaim-policy","object":{"apiVersion":"apps/v1","kind":"StatefulSet","namespace":"shop","name":"db"},"resource":"statefulsets","loses":"it"},{"action":"change-claim-ref","object":{"apiVersion":"apps/v1","kind":"StatefulSet","namespace":"shop","name":"db"},"resource":"statefulsets","loses":"it"}]}]}'
  labels:
    kubectl-owner/guard: "true"
  name: kubectl-owner-protect-shop-db-459acaa37f
spec:
  failurePolicy: Fail
  matchConditions:
  - expression: 'request.operation + '' '' + request.resource.group + ''/'' + request.resource.resource
      + ''/'' + request.?subResource.orValue('''') + '' '' + (oldObject == null ?
      request.?namespace.orValue('''') + ''/'' + request.?name.orValue('''') : oldObject.metadata.?namespace.orValue('''')
      + ''/'' + oldObject.metadata.name) in ["CREATE apps/statefulsets/eviction shop/db",
      "DELETE apps/statefulsets/ shop/db", "UPDATE apps/statefulsets/ shop/db", "UPDATE
      apps/statefulsets/scale shop/db"]'
    name: guarded
  matchConstraints:
    matchPolicy: Exact
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - apps
      apiVersions:
      - '*'
      operations:
      - DELETE
      resourceNames:
      - ""
      - db
      resources:
      - statefulsets
      scope: '*'
    - apiGroups:
      - apps
      apiVersions:
      - '*'
      operations:
      - CREATE
      resourceNames:
      - db
      resources:
      - statefulsets/eviction
      scope: '*'
    - apiGroups:
      - apps
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resourceNames:
      - db
      resources:
      - statefulsets/scale
      scope: '*'
    - apiGroups:
      - apps
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resourceNames:
      - db
      resources:
      - statefulsets
      scope: '*'
  validations:
  - expression: variables.key != "DELETE apps/statefulsets/ shop/db" || has(oldObject.metadata.deletionTimestamp)
      && !has(request.options.propagationPolicy) && !has(request.options.orphanDependents)
      || request.options.?propagationPolicy.orValue('') == 'Orphan' || request.options.?orphanDependents.orValue(false)
    message: 'StatefulSet shop/db was protected. A delete with --cascade=orphan is
      allowed. To lift the protection: kubectl owner protect statefulset.apps/db -n
      shop --remove'
    reason: Forbidden
  - expression: variables.key != "CREATE apps/statefulsets/eviction shop/db"
    message: 'A request to evict StatefulSet shop/db could lose it. StatefulSet shop/db
      was protected. To lift the protection: kubectl owner protect statefulset.apps/db
      -n shop --remove'
    reason: Forbidden
  - expression: variables.key != "UPDATE apps/statefulsets/scale shop/db" || object.spec.?replicas.orValue(0)
      >= 2 || object.spec.?replicas.orValue(0) >= oldObject.spec.?replicas.orValue(0)
    message: 'A request to scale StatefulSet shop/db below 2 could lose it. StatefulSet
      shop/db was protected. To lift the protection: kubectl owner protect statefulset.apps/db
      -n shop --remove'
    reason: Forbidden
  - expression: variables.key != "UPDATE apps/statefulsets/ shop/db" || (object.spec.?ordinals.?start.orValue(0)
      <= 1 && object.spec.?ordinals.?start.orValue(0) + object.spec.?replicas.orValue(0)
      > 2 || !(object.spec.?persistentVolumeClaimRetentionPolicy.?whenScaled.orValue('')
      == 'Delete')) || !(oldObject.spec.?ordinals.?start.orValue(0) <= 1 && oldObject.spec.?ordinals.?start.orValue(0)
      + oldObject.spec.?replicas.orValue(0) > 2 || !(oldObject.spec.?persistentVolumeClaimRetentionPolicy.?whenScaled.orValue('')
      == 'Delete')) && object.spec.?replicas.orValue(0) >= oldObject.spec.?replicas.orValue(0)
    message: 'A request to scale StatefulSet shop/db below 2 could lose it. StatefulSet
      shop/db was protected. To lift the protection: kubectl owner protect statefulset.apps/db
      -n shop --remove'
    reason: Forbidden
  - expression: variables.key != "UPDATE apps/statefulsets/ shop/db" || object.spec.template
      == oldObject.spec.template
    message: 'A request to change the Pod template of StatefulSet shop/db could lose
      it. StatefulSet shop/db was protected. To lift the protection: kubectl owner
      protect statefulset.apps/db -n shop --remove'
    reason: Forbidden
  - expression: variables.key != "UPDATE apps/statefulsets/ shop/db" || !(object.spec.?persistentVolumeClaimRetentionPolicy.?whenDeleted.orValue('')
      == 'Delete') || (oldObject.spec.?persistentVolumeClaimRetentionPolicy.?whenDeleted.orValue('')
      == 'Delete')
    message: 'A request to set whenDeleted: Delete on StatefulSet shop/db could lose
      it. StatefulSet shop/db was protected. To lift the protection: kubectl owner
      protect statefulset.apps/db -n shop --remove'
    reason: Forbidden
  - expression: variables.key != "UPDATE apps/statefulsets/ shop/db" || !(object.spec.?persistentVolumeClaimRetentionPolicy.?whenScaled.orValue('')
      == 'Delete') || (oldObject.spec.?persistentVolumeClaimRetentionPolicy.?whenScaled.orValue('')
      == 'Delete')
    message: 'A request to set whenScaled: Delete on StatefulSet shop/db could lose
      it. StatefulSet shop/db was protected. To lift the protection: kubectl owner
      protect statefulset.apps/db -n shop --remove'
    reason: Forbidden
  - expression: variables.key != "UPDATE apps/statefulsets/ shop/db" || object.spec.persistentVolumeReclaimPolicy
      == 'Retain' || object.spec.persistentVolumeReclaimPolicy == oldObject.spec.persistentVolumeReclaimPolicy
    message: 'A request to change the reclaim policy of StatefulSet shop/db could
      lose it. StatefulSet shop/db was protected. To lift the protection: kubectl
      owner protect statefulset.apps/db -n shop --remove'
    reason: Forbidden
  - expression: variables.key != "UPDATE apps/statefulsets/ shop/db" || !has(oldObject.spec.claimRef)
      || has(object.spec.claimRef) && object.spec.claimRef.?namespace.orValue('')
      == oldObject.spec.claimRef.?namespace.orValue('') && object.spec.claimRef.?name.orValue('')
      == oldObject.spec.claimRef.?name.orValue('') && (object.spec.claimRef.?uid.orValue('')
      == oldObject.spec.claimRef.?uid.orValue('') || !has(oldObject.spec.claimRef.uid)
      || oldObject.?status.?phase.orValue('') != 'Bound')
    message: 'A request to change the claimRef of StatefulSet shop/db could lose it.
      StatefulSet shop/db was protected. To lift the protection: kubectl owner protect
      statefulset.apps/db -n shop --remove'
    reason: Forbidden
  variables:
  - expression: 'request.operation + '' '' + request.resource.group + ''/'' + request.resource.resource
      + ''/'' + request.?subResource.orValue('''') + '' '' + (oldObject == null ?
      request.?namespace.orValue('''') + ''/'' + request.?name.orValue('''') : oldObject.metadata.?namespace.orValue('''')
      + ''/'' + oldObject.metadata.name)'
    name: key
