# cert-manager makes the serving certificate and fills in caBundle, so mcdns needs no right to.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [certificate.yaml]
patches:
  - target: {kind: Deployment, name: mcdns}
    patch: |
      - {op: test, path: /spec/template/spec/containers/0/args/2, value: --tls-secret=mcdns-tls}
      - {op: replace, path: /spec/template/spec/containers/0/args/2, value: --tls-cert-file=/etc/mcdns/tls/tls.crt}
      - {op: add, path: /spec/template/spec/containers/0/args/3, value: --tls-private-key-file=/etc/mcdns/tls/tls.key}
      - {op: add, path: /spec/template/spec/containers/0/volumeMounts/-, value: {name: tls, mountPath: /etc/mcdns/tls, readOnly: true}}
      - {op: add, path: /spec/template/spec/volumes/-, value: {name: tls, secret: {secretName: mcdns-tls}}}
  - target: {kind: APIService}
    patch: |
      - {op: add, path: /metadata/annotations, value: {cert-manager.io/inject-ca-from: kube-federation-system/mcdns}}
  - target: {group: rbac.authorization.k8s.io, name: "mcdns:certificate"}
    patch: |
      {$patch: delete, apiVersion: v1, kind: Role, metadata: {name: unused}}
