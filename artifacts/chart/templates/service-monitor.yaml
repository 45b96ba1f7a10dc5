{{- if .Values.serviceMonitor.enabled }}
# Prometheus's ServiceAccount needs get on the non-resource URL /metrics, which its usual roles give.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: mcdns
  namespace: {{ quote .Values.namespace }}
  {{- with .Values.serviceMonitor.labels }}
  labels: {{ toJson . }}
  {{- end }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: mcdns}
  endpoints:
    - port: https
      scheme: https
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      tlsConfig:
        serverName: mcdns.{{ .Values.namespace }}.svc
        ca:
          secret: {name: mcdns-tls, key: ca.crt}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: mcdns
  namespace: {{ quote .Values.namespace }}
  {{- with .Values.serviceMonitor.labels }}
  labels: {{ toJson . }}
  {{- end }}
spec:
  {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
