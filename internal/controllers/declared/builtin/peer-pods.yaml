# From peerpod-ctrl in cloud-api-adaptor, just after 0.22.0. A Pod owns its PeerPod.
name: peer-pods
title: peerpod-ctrl
evidence: read
versions: ">=0.22.0 <0.23.0"
operator:
  selectors: ["app.kubernetes.io/part-of in (peerpodctrl, peerpod-ctrl)"]
rules:
- kind: PeerPod.confidentialcontainers.org
  finalizers: [peer.pod/finalizer]
  destroys:
  - what: machine
    message: destroys the pod's virtual machine, ${object.spec.instanceID}, in ${object.spec.cloudProvider}
examples:
- name: a Pod takes its virtual machine
  objects:
  - {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}
  - apiVersion: confidentialcontainers.org/v1alpha1
    kind: PeerPod
    metadata: {name: web-1, namespace: shop, finalizers: [peer.pod/finalizer], ownerReferences: [{kind: Pod, name: web}]}
    spec: {instanceID: i-0abc, cloudProvider: aws}
  delete: [Pod/web]
  expect: {deleted: [PeerPod/web-1], destroys: [machine], says: [i-0abc]}
