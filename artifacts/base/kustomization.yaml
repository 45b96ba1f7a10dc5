# There is no Namespace here, and no CRD: uninstalling must take neither.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../rbac
  - identity.yaml
  - certificate-rbac.yaml
  - user-roles.yaml
  - deployment.yaml
  - service.yaml
  - apiservice.yaml
