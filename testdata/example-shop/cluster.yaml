# A small cluster for the examples in the docs, cut down to the fields that matter. Flux deploys a shop and its database.
apiVersion: v1
kind: Namespace
metadata: {name: flux-system, uid: 0f93d0a6-834f-51c1-a04d-09fdfb303cb5, resourceVersion: '4107', creationTimestamp: '2026-01-12T09:30:00Z'}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kustomize-controller
  namespace: flux-system
  uid: c229addc-3326-5be4-bf44-2f74c8bbfa38
  resourceVersion: '4107'
  creationTimestamp: '2026-01-12T09:30:00Z'
  labels: {app.kubernetes.io/component: kustomize-controller, app.kubernetes.io/part-of: flux}
spec:
  selector:
    matchLabels: {app: kustomize-controller}
  template:
    metadata:
      labels: {app: kustomize-controller}
    spec:
      containers:
      - {name: manager, image: 'ghcr.io/fluxcd/kustomize-controller:v1.10.3'}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: platform, namespace: flux-system, uid: df6b905f-81ad-5cd8-bb42-e8e4c4167cff, resourceVersion: '4107', creationTimestamp: '2026-01-12T09:30:00Z'}
spec: {url: 'https://git.example.com/platform.git'}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shop
  namespace: flux-system
  uid: bf11a312-5d9d-55bb-a202-2c615d1c9397
  resourceVersion: '4107'
  creationTimestamp: '2026-01-12T09:30:00Z'
  finalizers: [finalizers.fluxcd.io]
spec:
  path: ./shop
  prune: true
  sourceRef: {kind: GitRepository, name: platform}
status:
  inventory:
    entries:
    - {id: _shop__Namespace, v: v1}
    - {id: shop_db-login__Secret, v: v1}
    - {id: shop_web_apps_Deployment, v: v1}
    - {id: shop_db_apps_StatefulSet, v: v1}
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  uid: 30846e87-3aec-5776-a010-b686693520f9
  resourceVersion: '4107'
  creationTimestamp: '2026-01-12T09:30:00Z'
  labels: {kustomize.toolkit.fluxcd.io/name: shop, kustomize.toolkit.fluxcd.io/namespace: flux-system}
---
apiVersion: v1
kind: Secret
metadata:
  name: db-login
  namespace: shop
  uid: 1f32d900-6aef-5ebd-90ef-4d4a19de0985
  resourceVersion: '4107'
  creationTimestamp: '2026-01-12T09:30:00Z'
  labels: {kustomize.toolkit.fluxcd.io/name: shop, kustomize.toolkit.fluxcd.io/namespace: flux-system}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  uid: 751c7d32-1646-5b61-b512-bd93c71903be
  resourceVersion: '4107'
  creationTimestamp: '2026-01-12T09:30:00Z'
  labels: {kustomize.toolkit.fluxcd.io/name: shop, kustomize.toolkit.fluxcd.io/namespace: flux-system}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - {name: web, image: 'example.com/web:4.2'}
      volumes:
      - name: login
        secret: {secretName: db-login}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: web-95cff6fbc
  namespace: shop
  uid: 4053b2f4-12b6-58d6-b466-b6f1ceb04273
  resourceVersion: '4107'
  creationTimestamp: '2026-01-12T09:30:00Z'
  labels: {app: web}
  ownerReferences:
  - {apiVersion: apps/v1, kind: Deployment, name: web, uid: 751c7d32-1646-5b61-b512-bd93c71903be, controller: true, blockOwnerDeletion: true}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - {name: web, image: 'example.com/web:4.2'}
      volumes:
      - name: login
        secret: {secretName: db-login}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-95cff6fbc-6hs6j
  namespace: shop
  uid: c87d38cb-3f83-5c04-98b4-5e1caf2b5ae7
  resourceVersion: '4107'
  creationTimestamp: '2026-01-12T09:30:00Z'
  labels: {app: web}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: web-95cff6fbc, uid: 4053b2f4-12b6-58d6-b466-b6f1ceb04273, controller: true, blockOwnerDeletion: true}
spec:
  nodeName: worker-1
  containers:
  - {name: web, image: 'example.com/web:4.2'}
  volumes:
  - name: login
    secret: {secretName: db-login}
status: {phase: Running}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
  namespace: shop
  uid: d396dfdd-5d98-5b4f-b836-71cfea49423b
  resourceVersion: '4107'
  creationTimestamp: '2026-01-12T09:30:00Z'
  labels: {kustomize.toolkit.fluxcd.io/name: shop, kustomize.toolkit.fluxcd.io/namespace: flux-system}
spec:
  replicas: 1
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
    spec:
      containers:
      - {name: db, image: 'postgres:17'}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 100Gi}
---
apiVersion: v1
kind: Pod
metadata:
  name: db-0
  namespace: shop
  uid: 3731b616-0d50-5f9a-b714-d1b2534e78e5
  resourceVersion: '4107'
  creationTimestamp: '2026-01-12T09:30:00Z'
  labels: {app: db}
  ownerReferences:
  - {apiVersion: apps/v1, kind: StatefulSet, name: db, uid: d396dfdd-5d98-5b4f-b836-71cfea49423b, controller: true, blockOwnerDeletion: true}
spec:
  nodeName: worker-2
  containers:
  - {name: db, image: 'postgres:17'}
  volumes:
  - name: data
    persistentVolumeClaim: {claimName: data-db-0}
status: {phase: Running}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data-db-0
  namespace: shop
  uid: 4615798d-4183-5956-aa22-5f39c422a326
  resourceVersion: '4107'
  creationTimestamp: '2026-01-12T09:30:00Z'
  labels: {app: db}
  finalizers: [kubernetes.io/pvc-protection]
  ownerReferences:
  - {apiVersion: apps/v1, kind: StatefulSet, name: db, uid: d396dfdd-5d98-5b4f-b836-71cfea49423b, controller: true, blockOwnerDeletion: true}
spec: {volumeName: pv-orders}
status: {phase: Bound}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: pv-orders
  uid: 0d19f752-33b5-5bea-af71-cd24988ed968
  resourceVersion: '4107'
  creationTimestamp: '2026-01-12T09:30:00Z'
  finalizers: [kubernetes.io/pv-protection]
spec:
  persistentVolumeReclaimPolicy: Delete
  csi: {driver: ebs.csi.aws.com, volumeHandle: vol-07c1}
  claimRef: {namespace: shop, name: data-db-0, uid: 4615798d-4183-5956-aa22-5f39c422a326}
status: {phase: Bound}
