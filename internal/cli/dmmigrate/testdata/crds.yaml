# Just enough of NNF's CRDs: the defaults that differ from the ConfigMap's, the required fields, and the rule on commands.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: nnfdatamovementprofiles.nnf.cray.hpe.com}
spec:
  group: nnf.cray.hpe.com
  scope: Namespaced
  names: {kind: NnfDataMovementProfile, plural: nnfdatamovementprofiles}
  versions:
  - name: v1alpha7
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          data:
            type: object
            required: [command, createDestDir, maxSlots, slots, statCommand]
            properties:
              default: {type: boolean, default: false}
              pinned: {type: boolean, default: false}
              slots: {type: integer, minimum: 0, maximum: 4096, default: 8}
              maxSlots: {type: integer, minimum: 0, default: 0}
              logStdout: {type: boolean, default: false}
              storeStdout: {type: boolean, default: false}
              progressIntervalSeconds: {type: integer, minimum: 0, default: 5}
              createDestDir: {type: boolean, default: true}
              statCommand: {type: string, default: stat $PATH}
              command:
                type: string
                default: run $HOSTFILE dcp $UID $GID $SRC $DEST
                maxLength: 1000
                x-kubernetes-validations:
                - rule: "['$HOSTFILE', '$UID', '$GID', '$SRC', '$DEST'].all(name, self.contains(name)) || !self.contains('dcp')"
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: nnfdatamovements.nnf.cray.hpe.com}
spec:
  group: nnf.cray.hpe.com
  scope: Namespaced
  names: {kind: NnfDataMovement, plural: nnfdatamovements}
  versions:
  - {name: v1alpha7, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: workflows.dataworkflowservices.github.io}
spec:
  group: dataworkflowservices.github.io
  scope: Namespaced
  names: {kind: Workflow, plural: workflows}
  versions:
  - {name: v1alpha7, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
