# No image is published: build and push one with make image.
image: mcdns:dev
imagePullSecrets: []
# The system namespace, which must exist.
namespace: kube-federation-system
replicas: 2

# Further flags of mcdns serve, and variables.
args: []
env: []
# Files for /etc/mcdns/provider, by name. Leave it empty to make the Secret mcdns-provider yourself.
providerFiles: {}

# kube keeps the data in the host, and etcd in an outside etcd.
store: kube
etcd:
  servers: []
  # A Secret with ca.crt, tls.crt and tls.key.
  tlsSecret: ""

apiService:
  # false while KubeFed's CRDs have the group.
  create: true
tls:
  # Who fills the Secret mcdns-tls: self, cert-manager, or secret for you.
  source: self
  # With secret, the authority in PEM.
  ca: ""

nameServer:
  enabled: false
  serviceType: LoadBalancer
  serviceAnnotations: {}
serviceMonitor:
  enabled: false
  labels: {}

# For a control plane that cannot reach pods. The restricted Pod Security profile forbids it.
hostNetwork: false
# 0 is 10250, which private GKE clusters let through, or 10350 with hostNetwork.
port: 0
priorityClassName: ""
resources:
  requests: {cpu: 100m, memory: 192Mi}
  limits: {memory: 1536Mi}
nodeSelector: {}
tolerations: []
# For workload identity.
serviceAccountAnnotations: {}
podAnnotations: {}
podLabels: {}
