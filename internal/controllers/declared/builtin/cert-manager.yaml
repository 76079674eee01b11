# From cert-manager 1.21.3. With --enable-certificate-owner-ref a Certificate owns its Secret, and the collector takes that.
name: cert-manager
title: cert-manager
evidence: run
versions: ">=1.21.0 <1.22.0"
operator:
  selectors: ["app.kubernetes.io/name=cert-manager,app.kubernetes.io/component=controller"]
  image: cert-manager-controller
rules:
- kind: Certificate.cert-manager.io
  spares:
  - kind: Secret
    name: ${object.spec.secretName}
    where: "!candidate.metadata.ownerReferences.exists(owner, owner.uid == object.metadata.uid)"
    because: it stays in use until it expires, and is no longer renewed
- kind: Secret
  when: "'controller.cert-manager.io/fao' in object.metadata.labels"
  variables:
  - name: certificate
    find:
      kind: Certificate.cert-manager.io
      fields:
        spec.secretName: ${object.metadata.name}
  - name: issuerKind
    expression: "has(certificate.metadata.uid) ? certificate.spec.issuerRef.?kind.orValue('Issuer') : ''"
  - name: issuer
    find: {when: issuerKind == 'Issuer', kind: Issuer.cert-manager.io, name: "${certificate.spec.issuerRef.name}"}
  - name: clusterIssuer
    find: {when: issuerKind == 'ClusterIssuer', kind: ClusterIssuer.cert-manager.io, name: "${certificate.spec.issuerRef.name}"}
  deletes:
  # Once it is issued again, the earlier requests pass revisionHistoryLimit.
  - kind: CertificateRequest.cert-manager.io
    when: has(certificate.metadata.uid)
    where: candidate.metadata.ownerReferences.exists(owner, owner.uid == certificate.metadata.uid)
    uncertain: true
  recreatedBy:
    kind: Certificate.cert-manager.io
    fields:
      spec.secretName: ${object.metadata.name}
    when: >-
      (issuer.status.?conditions.orValue([]) + clusterIssuer.status.?conditions.orValue([])).exists(c, c.type == 'Ready' && c.status == 'True')
    # A new authority is no replacement: nothing trusts it.
    where: "!candidate.spec.?isCA.orValue(false)"
# The ACME controllers are not among those that were run.
- kind: Challenge.acme.cert-manager.io
  evidence: read
  finalizers: [acme.cert-manager.io/finalizer, finalizer.acme.cert-manager.io]
  destroys:
  - when: object.spec.type == 'DNS-01'
    what: dns-record
    message: the TXT record that proves control of ${object.spec.dnsName} is removed
examples:
- name: a Certificate leaves its Secret
  objects:
  - &operator
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: cert-manager, namespace: cert-manager, labels: {app.kubernetes.io/name: cert-manager, app.kubernetes.io/component: controller}}
    spec: {template: {spec: {containers: [{image: "quay.io/jetstack/cert-manager-controller:v1.21.3"}]}}}
  - &certificate {apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: web, namespace: shop}, spec: {secretName: tls, issuerRef: {name: ca}}}
  - &secret {apiVersion: v1, kind: Secret, metadata: {name: tls, namespace: shop, labels: {controller.cert-manager.io/fao: "true"}}}
  delete: [Certificate/web]
  expect: {says: [is no longer renewed]}
- name: its Secret is issued again
  objects:
  - *operator
  - *certificate
  - *secret
  - &issuer {apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: ca, namespace: shop}, status: {conditions: [{type: Ready, status: "True"}]}}
  - {apiVersion: cert-manager.io/v1, kind: CertificateRequest, metadata: {name: web-1, namespace: shop, ownerReferences: [{kind: Certificate, name: web}]}}
  delete: [Secret/tls]
  expect: {recreated: [Secret/tls], mayBeDeleted: [CertificateRequest/web-1]}
- name: the key of an authority is lost
  objects: [*operator, {<<: *certificate, spec: {secretName: tls, isCA: true, issuerRef: {name: ca}}}, *secret, *issuer]
  delete: [Secret/tls]
  expect: {says: [its values are lost]}
- name: a Challenge takes its DNS record
  objects:
  - *operator
  - apiVersion: acme.cert-manager.io/v1
    kind: Challenge
    metadata: {name: web, namespace: shop, finalizers: [acme.cert-manager.io/finalizer]}
    spec: {type: DNS-01, dnsName: shop.example.com}
  delete: [Challenge/web]
  expect: {destroys: [dns-record]}
- name: with no issuer, nothing is issued again
  objects: [*operator, *certificate, *secret]
  delete: [Secret/tls]
  expect: {says: [its values are lost]}
- name: nor is it if the issuer goes too
  objects: [*operator, *certificate, *secret, *issuer]
  delete: [Secret/tls, Issuer/ca]
  expect: {says: [its values are lost]}
