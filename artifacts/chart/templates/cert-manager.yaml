{{- if eq .Values.tls.source "cert-manager" }}
# An authority of its own, so that renewing the certificate changes nothing that clients trust.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: mcdns-self-signed
  namespace: {{ quote .Values.namespace }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: mcdns-ca
  namespace: {{ quote .Values.namespace }}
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
  namespace: {{ quote .Values.namespace }}
spec:
  ca: {secretName: mcdns-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: mcdns
  namespace: {{ quote .Values.namespace }}
spec:
  dnsNames:
    - mcdns.{{ .Values.namespace }}.svc
  secretName: mcdns-tls
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: mcdns-ca}
{{- end }}
