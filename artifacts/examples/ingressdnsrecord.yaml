# Finds, in every member, the Ingresses in shop that have a rule for the host.
apiVersion: multiclusterdns.kubefed.io/v1alpha1
kind: IngressDNSRecord
metadata:
  name: storefront
  namespace: shop
spec:
  hosts:
    - store.example.com
