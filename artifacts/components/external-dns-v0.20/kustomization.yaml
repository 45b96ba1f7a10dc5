# external-dns up to v0.20, which reads through the host.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [external-dns.yaml]
