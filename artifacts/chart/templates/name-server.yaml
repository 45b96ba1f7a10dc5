{{- if .Values.nameServer.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: mcdns-dns
  namespace: {{ quote .Values.namespace }}
  {{- with .Values.nameServer.serviceAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ .Values.nameServer.serviceType }}
  selector: {app.kubernetes.io/name: mcdns}
  ports:
    - {name: dns-udp, port: 53, targetPort: dns-udp, protocol: UDP}
    - {name: dns-tcp, port: 53, targetPort: dns-tcp, protocol: TCP}
{{- end }}
