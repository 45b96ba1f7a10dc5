apiVersion: v1
kind: Service
metadata:
  name: mcdns
  namespace: {{ quote .Values.namespace }}
  labels: {app.kubernetes.io/name: mcdns}
spec:
  selector: {app.kubernetes.io/name: mcdns}
  ports:
    - {name: https, port: 443, targetPort: https, protocol: TCP}
