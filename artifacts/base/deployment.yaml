apiVersion: apps/v1
kind: Deployment
metadata:
  name: mcdns
  namespace: kube-federation-system
  labels: {app.kubernetes.io/name: mcdns}
spec:
  replicas: 2
  # A new replica reads the members before an old one hands over to it.
  minReadySeconds: 10
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: mcdns}
  template:
    metadata:
      labels: {app.kubernetes.io/name: mcdns}
    spec:
      serviceAccountName: mcdns
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: mcdns}
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: mcdns}
      containers:
        - name: mcdns
          image: mcdns:dev
          args:
            - serve
            - --store=kube
            - --tls-secret=mcdns-tls
            - --secure-port=10250
            - --system-namespace=$(POD_NAMESPACE)
            - --advertise-address=$(POD_IP)
            - --shutdown-delay=5s
            - --logging-format=json
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          ports:
            - {name: https, containerPort: 10250, protocol: TCP}
          startupProbe:
            httpGet: {scheme: HTTPS, port: https, path: /livez}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /livez}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /readyz}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 192Mi}
            limits: {memory: 1536Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: provider, mountPath: /etc/mcdns/provider, readOnly: true}
      volumes:
        - name: provider
          secret: {secretName: mcdns-provider, optional: true}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: mcdns
  namespace: kube-federation-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: mcdns}
