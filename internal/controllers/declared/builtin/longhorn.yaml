# From the volume and backup controllers of longhorn-manager, just after 1.12.1.
name: longhorn
title: Longhorn
evidence: read
versions: ">=1.12.0 <1.13.0"
operator:
  kind: DaemonSet
  selectors: [app=longhorn-manager]
  image: longhorn-manager
rules:
- kind: Volume.longhorn.io
  finalizers: [longhorn.io]
  variables:
  - name: volume
    find: &volume
      kind: PersistentVolume
      name: ${object.status.kubernetesStatus.?pvName.orValue('')}
  deletes:
  - *volume
  - kind: PersistentVolumeClaim
    when: object.status.kubernetesStatus.?lastPVCRefAt.orValue('') == ''
    namespace: ${object.status.kubernetesStatus.?namespace.orValue('')}
    name: ${object.status.kubernetesStatus.?pvcName.orValue('')}
  destroys:
  - what: disk
    of: volume
    message: destroys the Longhorn volume ${object.metadata.name}, with its replicas and snapshots, whatever the reclaim policy
- kind: Backup.longhorn.io
  finalizers: [longhorn.io]
  destroys:
  - when: &remote "!('longhorn.io/delete-custom-resource-only' in object.metadata.labels)"
    what: backup
    message: deletes the backup from the backup target; label it longhorn.io/delete-custom-resource-only=true to keep it
- kind: BackupVolume.longhorn.io
  finalizers: [longhorn.io]
  destroys:
  - when: *remote
    what: backup
    message: deletes all backups of the volume from the backup target; label it longhorn.io/delete-custom-resource-only=true to keep them
- kind: BackupTarget.longhorn.io
  note: in a background delete, Longhorn first marks its backups to stay on the target
examples:
- name: a Volume takes its claim in another namespace, and Retain does not keep the data
  objects:
  - apiVersion: longhorn.io/v1beta2
    kind: Volume
    metadata: {name: pvc-1, namespace: longhorn-system, finalizers: [longhorn.io]}
    status: {kubernetesStatus: {pvName: pvc-1, namespace: shop, pvcName: data}}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-1}, spec: {persistentVolumeReclaimPolicy: Retain, claimRef: {namespace: shop, name: data}}}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}, spec: {volumeName: pvc-1}}
  delete: [Volume/pvc-1]
  expect: {deleted: [PersistentVolume/pvc-1, PersistentVolumeClaim/data], destroys: [disk]}
- name: backups go from their target, unless they are labelled
  objects:
  - {apiVersion: longhorn.io/v1beta2, kind: BackupVolume, metadata: {name: all, namespace: longhorn-system, finalizers: [longhorn.io]}}
  - {apiVersion: longhorn.io/v1beta2, kind: Backup, metadata: {name: a, namespace: longhorn-system, finalizers: [longhorn.io]}}
  - apiVersion: longhorn.io/v1beta2
    kind: Backup
    metadata: {name: b, namespace: longhorn-system, finalizers: [longhorn.io], labels: {longhorn.io/delete-custom-resource-only: "true"}}
  delete: [BackupVolume/all, Backup/a, Backup/b]
  expect: {destroys: [backup, backup]}
- name: a backup target says what becomes of its backups
  objects:
  - {apiVersion: longhorn.io/v1beta2, kind: BackupTarget, metadata: {name: s3, namespace: longhorn-system}}
  delete: [BackupTarget/s3]
  expect: {says: [marks its backups to stay]}
