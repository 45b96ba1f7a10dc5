# external-dns from v0.21, which reads only externaldns.k8s.io, and so goes straight to mcdns.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [external-dns.yaml]
