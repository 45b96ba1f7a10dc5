apiVersion: v1
kind: Namespace
metadata:
  name: kube-federation-system
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
