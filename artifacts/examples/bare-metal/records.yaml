# In the host, after mcdns join basement. Bare-metal Nodes have no topology labels, so it is set here.
apiVersion: multiclusterdns.kubefed.io/v1alpha1
kind: MemberCluster
metadata:
  name: basement
spec:
  region: campus
  zones: [basement]
---
apiVersion: multiclusterdns.kubefed.io/v1alpha1
kind: ServiceDNSRecord
metadata:
  name: api
  namespace: shop
spec:
  domainRef: prod
  dnsPrefix: api
