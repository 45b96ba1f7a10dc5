# An authority of its own, so that renewing the certificate changes nothing that clients trust.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: mcdns-self-signed
  namespace: kube-federation-system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: mcdns-ca
  namespace: kube-federation-system
spec:
  isCA: true
  commonName: mcdns-ca
  duration: 87600h0m0s
  secretName: mcdns-ca
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: mcdns-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: mcdns-ca
  namespace: kube-federation-system
spec:
  ca: {secretName: mcdns-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: mcdns
  namespace: kube-federation-system
spec:
  dnsNames:
    - mcdns.kube-federation-system.svc
  secretName: mcdns-tls
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: mcdns-ca}
