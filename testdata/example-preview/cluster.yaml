# A shop that Flux deploys, cut down to the fields that decide what a delete takes along.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: shop, namespace: flux-system, uid: k1, finalizers: [finalizers.fluxcd.io]}
spec: {path: ./apps/shop, prune: true, sourceRef: {kind: GitRepository, name: fleet}}
status:
  inventory:
    entries:
    - {id: shop_db_apps_StatefulSet, v: v1}
    - {id: shop_settings__ConfigMap, v: v1}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: shop
  uid: c1
  labels: {kustomize.toolkit.fluxcd.io/name: shop, kustomize.toolkit.fluxcd.io/namespace: flux-system}
data: {currency: EUR}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
  namespace: shop
  uid: s1
  labels: {kustomize.toolkit.fluxcd.io/name: shop, kustomize.toolkit.fluxcd.io/namespace: flux-system}
spec:
  replicas: 1
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: postgres, image: "postgres:17"}]}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 100Gi}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: db-0
  namespace: shop
  uid: p1
  labels: {app: db}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: s1, controller: true, blockOwnerDeletion: true}]
spec:
  containers: [{name: postgres, image: "postgres:17"}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-0}}]
status: {phase: Running}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data-db-0
  namespace: shop
  uid: v1
  labels: {app: db}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: s1, controller: true, blockOwnerDeletion: true}]
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 100Gi}}, volumeName: pvc-7f3a}
status: {phase: Bound}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: pvc-7f3a
  uid: d1
  annotations: {pv.kubernetes.io/provisioned-by: csi.example.com}
spec:
  persistentVolumeReclaimPolicy: Delete
  claimRef: {namespace: shop, name: data-db-0, uid: v1}
  csi: {driver: csi.example.com, volumeHandle: vol-0a1b}
status: {phase: Bound}
