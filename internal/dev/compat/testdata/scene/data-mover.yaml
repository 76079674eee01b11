# Migrating creates one profile, changes another, and deletes the ConfigMap.
apiVersion: v1
kind: ConfigMap
metadata: {name: nnf-dm-config, namespace: nnf-dm-system}
data:
  nnf-dm-config.yaml: |
    profiles:
      default: {slots: 4, command: cp $SRC $DEST}
      fast: {command: rsync $SRC $DEST}
---
{apiVersion: nnf.cray.hpe.com/v1alpha7, kind: NnfDataMovementProfile, metadata: {name: fast, namespace: nnf-system}, data: {slots: 8}}
