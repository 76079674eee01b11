# An entry in use, an expired one, an unused one and a gap, so that a report has the fields of each.
formatVersion: 1
findings:
- {check: owner-mismatch, kind: "*", namespace: shop, name: "*", reason: In use}
- {check: owner-kind-unknown, kind: "*", namespace: shop, name: "*", reason: In use}
- {check: owner-missing, kind: "*", namespace: shop, name: "*", reason: Expired, expires: 2020-01-01}
- {check: owner-duplicate, kind: "*", namespace: shop, name: "*", reason: Unused}
gaps:
- {resource: statefulsets.apps, namespace: "*", cause: excluded, reason: In use}
