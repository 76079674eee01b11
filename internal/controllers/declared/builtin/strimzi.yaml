# From Strimzi's PvcReconciler and topic operator, just after 1.2.0. With deleteClaim, a claim has an owner and an annotation.
name: strimzi
title: Strimzi
evidence: read
versions: ">=1.2.0 <1.3.0"
rules:
- kind: KafkaNodePool.kafka.strimzi.io
  deletes:
  # The operator does this only while the Kafka has another pool, but then even if the claims were orphaned.
  - kind: PersistentVolumeClaim
    labels: &pool
      strimzi.io/cluster: ${object.metadata.labels[?'strimzi.io/cluster'].orValue('')}
      strimzi.io/pool-name: ${object.metadata.name}
    where: candidate.metadata.annotations[?'strimzi.io/delete-claim'].orValue('') == 'true'
    uncertain: true
  spares:
  - kind: PersistentVolumeClaim
    labels: *pool
    where: candidate.metadata.annotations[?'strimzi.io/delete-claim'].orValue('') != 'true'
    because: its storage has deleteClaim false
  storedIn:
  - {kind: PersistentVolumeClaim, labels: *pool}
- kind: Kafka.kafka.strimzi.io
  storedIn:
  - kind: PersistentVolumeClaim
    labels:
      strimzi.io/cluster: ${object.metadata.name}
- kind: KafkaTopic.kafka.strimzi.io
  finalizers: [strimzi.io/topic-operator]
  withoutFinalizer: true
  storedIn:
  - kind: Kafka.kafka.strimzi.io
    name: ${object.metadata.labels[?'strimzi.io/cluster'].orValue('')}
  destroys:
  - when: object.metadata.annotations[?'strimzi.io/managed'].orValue('') != 'false'
    what: topic
    message: >-
      deletes the Kafka topic ${object.spec.?topicName.orValue(object.metadata.name)}, with its messages;
      annotate it with strimzi.io/managed=false to keep it
examples:
- name: a Kafka leaves the claims of its pools
  objects:
  - {apiVersion: kafka.strimzi.io/v1, kind: Kafka, metadata: {name: main, namespace: bus}}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-0, namespace: bus, labels: {strimzi.io/cluster: main}}}
  delete: [Kafka/main]
  expect: {}
- name: deleteClaim decides which of a pool's claims go
  objects:
  - &brokers {apiVersion: kafka.strimzi.io/v1, kind: KafkaNodePool, metadata: {name: brokers, namespace: bus, labels: {strimzi.io/cluster: main}}}
  - &doomed
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      name: data-0
      namespace: bus
      labels: &labels {strimzi.io/cluster: main, strimzi.io/pool-name: brokers}
      annotations: {strimzi.io/delete-claim: "true"}
      ownerReferences: [{kind: KafkaNodePool, name: brokers}]
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-1, namespace: bus, labels: *labels, annotations: {strimzi.io/delete-claim: "false"}}}
  delete: [KafkaNodePool/brokers]
  expect: {deleted: [PersistentVolumeClaim/data-0], says: [deleteClaim false]}
- name: orphaning them may not save them
  objects: [*brokers, *doomed]
  delete: [KafkaNodePool/brokers]
  cascade: orphan
  expect: {mayBeDeleted: [PersistentVolumeClaim/data-0]}
- name: a managed topic is deleted, and an unmanaged one is not
  objects:
  - {apiVersion: kafka.strimzi.io/v1, kind: KafkaTopic, metadata: {name: a, namespace: bus, finalizers: [strimzi.io/topic-operator]}, spec: {topicName: orders}}
  - {apiVersion: kafka.strimzi.io/v1, kind: KafkaTopic, metadata: {name: b, namespace: bus, annotations: {strimzi.io/managed: "false"}}}
  delete: [KafkaTopic/a, KafkaTopic/b]
  expect: {destroys: [topic], says: [Kafka topic orders]}
