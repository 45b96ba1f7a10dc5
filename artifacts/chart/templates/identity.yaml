apiVersion: v1
kind: ServiceAccount
metadata:
  name: mcdns
  namespace: {{ quote .Values.namespace }}
  {{- with .Values.serviceAccountAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: mcdns:host
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "mcdns:host"}
subjects:
  - kind: ServiceAccount
    name: mcdns
    namespace: {{ quote .Values.namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mcdns:credentials
  namespace: {{ quote .Values.namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "mcdns:credentials"}
subjects:
  - kind: ServiceAccount
    name: mcdns
    namespace: {{ quote .Values.namespace }}
