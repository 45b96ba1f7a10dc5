apiVersion: v1
kind: Service
metadata:
  name: mcdns
  namespace: kube-federation-system
  labels: {app.kubernetes.io/name: mcdns}
spec:
  selector: {app.kubernetes.io/name: mcdns}
  ports:
    - {name: https, port: 443, targetPort: https, protocol: TCP}
