name: widgets
operator:
  selectors: [app=widgets]
rules:
- kind: Widget.example.com
  finalizers: [example.com/cleanup]
  deletes:
  - kind: ConfigMap
    namespace: "*"
    labels:
      widget: ${object.metadata.name}
    waits: true
  - kind: Part.example.com
    fields:
      spec.widget.size: ${object.spec.?size.orValue(0)}
  destroys:
  - when: operator.flags[?'drop'].orValue('false') == 'true'
    what: database
    message: "drops ${{'a': '}'}['a']} of ${object.metadata.name}"
- kind: Careless.example.com
  finalizers: [example.com/cleanup]
  destroys:
  - {when: object.spec.drop, what: bucket, message: emptied}
- kind: Costly.example.com
  when: object.spec.list.all(a, object.spec.list.all(b, object.spec.list.all(c, object.spec.list.all(d, object.spec.list.all(e, a + e > 0)))))
- kind: Misspelt.example.com
  deletes:
  - {kind: parts.example.com, name: a}
- kind: Nested.example.com
  note: ${size(object.spec.outer)} ${object.spec.outer.inner} ${object.spec['a<b']}
examples:
- name: labels in any namespace, a number in a field, and a flag
  objects:
  - &widget {apiVersion: example.com/v1, kind: Widget, metadata: {name: a, namespace: shop, finalizers: [example.com/cleanup]}, spec: {size: 2}}
  - &operator
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: widgets, namespace: ops, labels: {app: widgets}}
    spec: {template: {spec: {containers: [{args: [--drop, --other=1]}]}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: far, namespace: far, labels: {widget: a}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: other, namespace: shop, labels: {widget: b}}}
  - &part {apiVersion: example.com/v1, kind: Part, metadata: {name: a, namespace: shop}, spec: {widget: {size: 2}}}
  - {apiVersion: example.com/v1, kind: Part, metadata: {name: b, namespace: shop}, spec: {widget: not a mapping}}
  - {apiVersion: example.com/v1, kind: Part, metadata: {name: c, namespace: far}, spec: {widget: {size: 2}}}
  delete: [Widget/a]
  expect: {deleted: [ConfigMap/far, Part/a], destroys: [database], says: ["drops } of a"]}
- name: a field and another within it, and a name that JSON escapes
  objects: [{apiVersion: example.com/v1, kind: Nested, metadata: {name: a}, spec: {outer: {inner: 1, b: 2}, other: {inner: 3}, a<b: 4}}]
  delete: [Nested/a]
  expect: {says: [2 1 4]}
- name: without its finalizer, nothing goes
  objects: [{<<: *widget, metadata: {name: a, namespace: shop}}, *operator, *part]
  delete: [Widget/a]
  expect: {}
- name: a setting from a Secret is not known
  objects:
  - *widget
  - <<: *operator
    spec: {template: {spec: {containers: [{args: [--drop=$(DROP)], env: [{name: DROP, valueFrom: {secretKeyRef: {name: a, key: b}}}]}]}}}
  delete: [Widget/a]
  expect: {mayDestroy: [database], incomplete: true, says: [may come from a ConfigMap or a Secret]}
- name: two installations that differ
  objects: [*widget, *operator, {<<: *operator, metadata: {name: second, namespace: ops, labels: {app: widgets}}, spec: {}}]
  delete: [Widget/a]
  expect: {mayDestroy: [database], incomplete: true, says: [installed more than once]}
- name: an expression that fails is a gap, and the loss is possible
  objects: [{apiVersion: example.com/v1, kind: Careless, metadata: {name: a, finalizers: [example.com/cleanup]}}]
  delete: [Careless/a]
  expect: {mayDestroy: [bucket], incomplete: true, says: ["line 23) failed: there is no drop"]}
- name: the cost is limited
  objects: [{apiVersion: example.com/v1, kind: Costly, metadata: {name: a}, spec: {list: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16]}}]
  delete: [Costly/a]
  expect: {incomplete: true, says: [cost limit exceeded]}
- name: a plural in place of a kind is a gap
  objects: [{apiVersion: example.com/v1, kind: Misspelt, metadata: {name: a, namespace: shop}}, *part]
  delete: [Misspelt/a]
  expect: {incomplete: true, says: [write Part.example.com]}
- name: the operator goes with its object
  objects: [*widget, *operator]
  delete: [Deployment/widgets, Widget/a]
  expect: {destroys: [database], says: [Widget shop/a may be stuck for ever]}
- name: a namespace stops the operator first
  objects:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - *widget
  - {<<: *operator, metadata: {name: widgets, namespace: shop, labels: {app: widgets}}}
  delete: [Namespace/shop]
  expect: {stuck: [Namespace/shop, Widget/a], deleted: [Deployment/widgets], mayDestroy: [database], says: [would be stuck for ever]}
- name: the operator goes, and its object stays
  objects: [*widget, *operator]
  delete: [Deployment/widgets]
  expect: {says: ["is the operator of 1 object that this leaves: Widget shop/a"]}
