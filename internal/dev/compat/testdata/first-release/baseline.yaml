# Findings and gaps that kubectl owner audit reports as accepted. Give each entry its real reason.
# Names may be globs, such as "web-*". Add "expires: YYYY-MM-DD" to have an entry lapse.
formatVersion: 1
findings:
  - check: owner-in-other-namespace
    severity: error
    kind: Secret
    namespace: edge
    name: wildcard-tls
    reason: Already there on 2026-12-30.
  - check: owner-mismatch
    severity: error
    kind: Secret
    namespace: shop
    name: payment-gateway
    reason: Already there on 2026-12-30.
  - check: owner-missing
    severity: error
    kind: ConfigMap
    namespace: shop
    name: feature-flags
    reason: Already there on 2026-12-30.
  - check: owner-recreated
    severity: error
    kind: Secret
    namespace: shop
    name: db-login
    reason: Already there on 2026-12-30.
  - check: deletion-blocked
    severity: error
    kind: ConfigMap
    namespace: edge
    name: sale-banner
    reason: Already there on 2026-12-30.
  - check: deletion-blocked
    severity: error
    kind: ConfigMap
    namespace: edge
    name: sale-routes
    reason: Already there on 2026-12-30.
  - check: owner-cycle
    severity: error
    kind: ConfigMap
    namespace: edge
    name: sale-banner
    reason: Already there on 2026-12-30.
  - check: owner-cycle
    severity: error
    kind: ConfigMap
    namespace: edge
    name: sale-routes
    reason: Already there on 2026-12-30.
  - check: owner-scope-invalid
    severity: error
    kind: ClusterRole.rbac.authorization.k8s.io
    name: checkout-node-reader
    reason: Already there on 2026-12-30.
  - check: deletion-blocked
    severity: warning
    kind: Backup.ops.example.com
    namespace: billing
    name: retired
    reason: Already there on 2026-12-30.
  - check: deletion-blocked
    severity: warning
    kind: Backup.ops.example.com
    namespace: shop
    name: nightly
    reason: Already there on 2026-12-30.
  - check: owner-kind-unknown
    severity: warning
    kind: ConfigMap
    namespace: shop
    name: products-index
    reason: Already there on 2026-12-30.
  - check: owner-stripped
    severity: warning
    kind: EndpointSlice.discovery.k8s.io
    namespace: shop
    name: web-7xq2m
    reason: Already there on 2026-12-30.
  - check: owner-version-unserved
    severity: warning
    kind: ConfigMap
    namespace: shop
    name: weekly-retention
    reason: Already there on 2026-12-30.
gaps: []
