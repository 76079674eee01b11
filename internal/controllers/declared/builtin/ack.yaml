# From getDeletionPolicy in the runtime that all AWS Controllers for Kubernetes share, 0.61.0. The versions are the runtime's.
name: ack
title: ACK
evidence: read
versions: ">=0.61.0 <0.62.0"
rules:
- kind: "*"
  finalizers: [finalizers.*.services.k8s.aws/*]
  # ack-rds has these.
  when: "!(object.apiVersion.startsWith('rds.') && object.kind in ['DBInstance', 'DBCluster'])"
  variables:
  - name: policy
    expression: object.metadata.annotations[?'services.k8s.aws/deletion-policy'].orValue('')
  destroys:
  - when: policy in ['', 'delete'] && object.metadata.annotations[?'services.k8s.aws/read-only'].orValue('').lowerAscii() != 'true'
    what: cloud-resource
    uncertain: policy == ''
    message: >-
      destroys the ${object.apiVersion.split('.')[0].upperAscii()} ${object.kind} ${object.metadata.name} in
      AWS${policy == '' ? ', unless its namespace or its controller is set to retain' : ''};
      annotate it with services.k8s.aws/deletion-policy=retain to keep it
examples:
- name: with no annotation, the default is to delete
  objects:
  - {apiVersion: s3.services.k8s.aws/v1alpha1, kind: Bucket, metadata: {name: logs, namespace: shop, finalizers: &own [finalizers.s3.services.k8s.aws/Bucket]}}
  delete: [Bucket/logs]
  expect: {mayDestroy: [cloud-resource], says: [destroys the S3 Bucket logs in AWS]}
- name: retain and read-only keep it
  objects:
  - {apiVersion: s3.services.k8s.aws/v1alpha1, kind: Bucket, metadata: {name: a, namespace: shop, finalizers: *own, annotations: {services.k8s.aws/deletion-policy: retain}}}
  - {apiVersion: s3.services.k8s.aws/v1alpha1, kind: Bucket, metadata: {name: b, namespace: shop, finalizers: *own, annotations: {services.k8s.aws/read-only: "true"}}}
  delete: [Bucket/a, Bucket/b]
  expect: {}
