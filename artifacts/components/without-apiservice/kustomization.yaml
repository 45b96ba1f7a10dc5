# For a host in which KubeFed's CRDs still have the group. Drop it after mcdns migrate.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: APIService, name: "v1alpha1.multiclusterdns.kubefed.io"}
    patch: |
      {$patch: delete, apiVersion: v1, kind: APIService, metadata: {name: unused}}
