# Prometheus's ServiceAccount needs get on the non-resource URL /metrics, which its usual roles give.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: mcdns
  namespace: kube-federation-system
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: mcdns}
  endpoints:
    - port: https
      scheme: https
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      tlsConfig:
        serverName: mcdns.kube-federation-system.svc
        ca:
          secret: {name: mcdns-tls, key: ca.crt}
