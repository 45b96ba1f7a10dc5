apiVersion: v1
kind: Service
metadata:
  name: mcdns-dns
  namespace: kube-federation-system
spec:
  type: LoadBalancer
  selector: {app.kubernetes.io/name: mcdns}
  ports:
    - {name: dns-udp, port: 53, targetPort: dns-udp, protocol: UDP}
    - {name: dns-tcp, port: 53, targetPort: dns-tcp, protocol: TCP}
