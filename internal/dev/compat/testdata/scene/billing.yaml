# What the recorded runs of kubectl owner change. Helm adds two releases.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: ledger, namespace: billing}
spec:
  serviceName: ledger
  selector: {matchLabels: {app: ledger}}
  template:
    metadata: {labels: {app: ledger}}
    spec: {containers: [{name: ledger, image: registry.example.com/ledger}]}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data-ledger-0
  namespace: billing
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: ledger, uid: "@StatefulSet/ledger"}]
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: archive
  namespace: billing
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: ledger, uid: "@StatefulSet/ledger"}]
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: disk-7}
status: {phase: Bound}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk-7}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  csi: {driver: disks.example.com, volumeHandle: disk-7}
  persistentVolumeReclaimPolicy: Delete
  claimRef: {namespace: billing, name: archive, uid: "@PersistentVolumeClaim/archive"}
status: {phase: Bound}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: billing}}
---
{apiVersion: v1, kind: Secret, metadata: {name: api-key, namespace: billing}, stringData: {key: example}}
---
{apiVersion: v1, kind: Secret, metadata: {name: spare, namespace: billing}, stringData: {key: example}}
---
apiVersion: v1
kind: Secret
metadata:
  name: signing-key
  namespace: billing
  ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: settings, uid: "@ConfigMap/settings", blockOwnerDeletion: true}]
stringData: {key: example}
---
apiVersion: v1
kind: Secret
metadata:
  name: ledger-login
  namespace: billing
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: ledger, uid: 7c1d52e0-48b3-4a96-9f07-d3e6a1b85c24, controller: true}]
stringData: {password: example}
---
apiVersion: ops.example.com/v1
kind: Backup
metadata:
  name: retired
  namespace: billing
  deletionTimestamp: "2026-02-10T08:00:00Z"
  finalizers: [ops.example.com/delete-archives, ops.example.com/notify]
