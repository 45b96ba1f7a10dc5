# A whole cluster DNS that sends the Domains to mcdns. It needs no base, and fits any cluster.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [coredns.yaml]
configMapGenerator:
  - name: mcdns-coredns
    namespace: kube-federation-system
    files: [Corefile]
  - name: mcdns-coredns-settings
    namespace: kube-federation-system
    envs: [settings.env]
replacements:
  - source: {kind: ConfigMap, name: mcdns-coredns-settings, fieldPath: data.DNS_SERVICE_ADDRESS}
    targets:
      - select: {kind: Service, name: mcdns-coredns}
        fieldPaths: [spec.clusterIP]
