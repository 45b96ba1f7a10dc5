{{- if .Values.apiService.create }}
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1alpha1.multiclusterdns.kubefed.io
  {{- if eq .Values.tls.source "cert-manager" }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Values.namespace }}/mcdns
  {{- end }}
spec:
  {{- if eq .Values.tls.source "secret" }}
  caBundle: {{ required "tls.source=secret needs tls.ca: give it with --set-file" .Values.tls.ca | b64enc }}
  {{- end }}
  group: multiclusterdns.kubefed.io
  version: v1alpha1
  groupPriorityMinimum: 1000
  versionPriority: 15
  service:
    name: mcdns
    namespace: {{ quote .Values.namespace }}
    port: 443
{{- end }}
