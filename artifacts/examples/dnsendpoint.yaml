# Records that come from no cluster are stored as they are written.
apiVersion: multiclusterdns.kubefed.io/v1alpha1
kind: DNSEndpoint
metadata:
  name: status-page
  namespace: shop
spec:
  endpoints:
    - dnsName: status.example.com
      recordType: CNAME
      targets: [status.example.net]
