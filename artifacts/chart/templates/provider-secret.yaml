{{- if .Values.providerFiles }}
apiVersion: v1
kind: Secret
metadata:
  name: mcdns-provider
  namespace: {{ quote .Values.namespace }}
data:
  {{- range $name, $content := .Values.providerFiles }}
  {{ quote $name }}: {{ b64enc $content | quote }}
  {{- end }}
{{- end }}
