# Domains take effect only in the system namespace. They have no spec.
apiVersion: multiclusterdns.kubefed.io/v1alpha1
kind: Domain
metadata:
  name: prod
  namespace: kube-federation-system
domain: example.com
