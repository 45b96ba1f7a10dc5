# For --tls-secret: the server keeps its certificate, and has the APIService trust it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: mcdns:certificate
  namespace: kube-federation-system
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [mcdns-tls]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mcdns:certificate
  namespace: kube-federation-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "mcdns:certificate"}
subjects:
  - kind: ServiceAccount
    name: mcdns
    namespace: kube-federation-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mcdns:certificate
rules:
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1alpha1.multiclusterdns.kubefed.io]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: mcdns:certificate
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "mcdns:certificate"}
subjects:
  - kind: ServiceAccount
    name: mcdns
    namespace: kube-federation-system
