# caBundle is filled in at run time.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1alpha1.multiclusterdns.kubefed.io
spec:
  group: multiclusterdns.kubefed.io
  version: v1alpha1
  groupPriorityMinimum: 1000
  versionPriority: 15
  service:
    name: mcdns
    namespace: kube-federation-system
    port: 443
