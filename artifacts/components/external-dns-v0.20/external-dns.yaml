apiVersion: v1
kind: ServiceAccount
metadata:
  name: mcdns-external-dns
  namespace: kube-federation-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mcdns:external-dns
rules:
  - apiGroups: [multiclusterdns.kubefed.io]
    resources: [dnsendpoints]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: mcdns:external-dns
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "mcdns:external-dns"}
subjects:
  - kind: ServiceAccount
    name: mcdns-external-dns
    namespace: kube-federation-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mcdns-external-dns
  namespace: kube-federation-system
  labels: {app.kubernetes.io/name: mcdns-external-dns}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: mcdns-external-dns}
  template:
    metadata:
      labels: {app.kubernetes.io/name: mcdns-external-dns}
    spec:
      serviceAccountName: mcdns-external-dns
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: external-dns
          image: registry.k8s.io/external-dns/external-dns:v0.20.0
          args:
            - --source=crd
            - --crd-source-apiversion=multiclusterdns.kubefed.io/v1alpha1
            - --crd-source-kind=DNSEndpoint
            - --events
            - --policy=sync
            - --txt-owner-id=mcdns
          # The provider and its settings, as EXTERNAL_DNS_PROVIDER and the like.
          envFrom:
            - secretRef: {name: mcdns-external-dns}
          ports:
            - {name: http, containerPort: 7979, protocol: TCP}
          livenessProbe:
            httpGet: {port: http, path: /healthz}
          resources:
            requests: {cpu: 20m, memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
