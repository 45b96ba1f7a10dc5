# Gives the Service shop/web of every member the name web.shop.prod.svc.example.com,
# a name for each region and zone, and the alias www.example.com.
apiVersion: multiclusterdns.kubefed.io/v1alpha1
kind: ServiceDNSRecord
metadata:
  name: web
  namespace: shop
spec:
  domainRef: prod
  dnsPrefix: www
  recordTTL: 60
