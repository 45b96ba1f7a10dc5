# mcdns for bare metal, publishing to a PowerDNS whose API has a certificate from a private CA. First:
#   kubectl -n kube-federation-system create secret generic mcdns-provider --from-file=api-key --from-file=ca.crt
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../../base]
images:
  - {name: mcdns, newName: registry.example/mcdns, newTag: dev}
patches:
  - target: {kind: Deployment, name: mcdns}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--provider=pdns"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--pdns-server=https://pdns.example.com:8443"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--pdns-api-key-file=/etc/mcdns/provider/api-key"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--tls-ca=/etc/mcdns/provider/ca.crt"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--txt-owner-id=metal"}
