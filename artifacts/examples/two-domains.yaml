# One Service under two Domains: a second record names the same Service.
# It gives web.shop.internal.svc.corp.example.net beside the names of servicednsrecord.yaml.
apiVersion: multiclusterdns.kubefed.io/v1alpha1
kind: Domain
metadata:
  name: internal
  namespace: kube-federation-system
domain: corp.example.net
---
apiVersion: multiclusterdns.kubefed.io/v1alpha1
kind: ServiceDNSRecord
metadata:
  name: web-internal
  namespace: shop
spec:
  domainRef: internal
  serviceName: web
  externalName: web
