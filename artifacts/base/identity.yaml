apiVersion: v1
kind: ServiceAccount
metadata:
  name: mcdns
  namespace: kube-federation-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: mcdns:host
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "mcdns:host"}
subjects:
  - kind: ServiceAccount
    name: mcdns
    namespace: kube-federation-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mcdns:credentials
  namespace: kube-federation-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "mcdns:credentials"}
subjects:
  - kind: ServiceAccount
    name: mcdns
    namespace: kube-federation-system
