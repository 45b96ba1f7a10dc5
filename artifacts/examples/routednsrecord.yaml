# Publishes the hostnames of the HTTPRoute shop/checkout: in europe while that serves, else in the other members.
apiVersion: multiclusterdns.kubefed.io/v1alpha1
kind: RouteDNSRecord
metadata:
  name: checkout
  namespace: shop
spec:
  policy:
    tiers:
      - clusters: [europe]
    failbackAfter: 5m
