apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: entries.store.multiclusterdns.kubefed.io
  annotations:
    # Deleting this deletes all of mcdns's data.
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: store.multiclusterdns.kubefed.io
  scope: Cluster
  names: {kind: Entry, listKind: EntryList, plural: entries, singular: entry}
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Key, type: string, jsonPath: .key}
      schema:
        openAPIV3Schema:
          type: object
          description: Entry is private to mcdns, which keeps one stored value in it. Do not edit or delete it.
          required: [key, value]
          properties:
            key: {type: string, description: key says what the value is of.}
            value: {type: string, format: byte, description: value is opaque.}
