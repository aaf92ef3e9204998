# docs/deploying.md explains these. The cluster needs the KubeRay operator.

fullnameOverride: ""

# Build both images from docker/Dockerfile, and push them to your registry.
image:
  repository: lowsky
  tag: ""  # the chart's appVersion
  cudaTag: ""  # the tag, and -cuda
  pullPolicy: IfNotPresent
  pullSecrets: []  # names

# The site's file, as in docs/settings.md. It is kept in a Secret, since cameras' addresses hold passwords.
site:
  config: ""  # its text, since Helm would sort a map's keys: --set-file site.config=site.yaml
  existingSecret: ""  # with the key site.yaml

# Sources of volumes, such as {persistentVolumeClaim: {claimName: models}} or {configMap: {name: maps}}.
modelsVolume: {}  # at /srv/lowsky/models
mapsVolume: {}  # at /srv/lowsky/maps

allowedNetworks: []  # where cameras may be; none means anywhere but link-local
retentionDays: 30

tokens:
  users:
    operator: operator  # name: role
    viewer: viewer
  existingSecret: ""  # with tokens.json, and the first operator's token under that user's name

# The passwords and tokens that the pods use among themselves.
secrets:
  existingSecret: ""

tls:
  enabled: true  # turn it off only where a service mesh encrypts
  extraNames: []  # host names and IPv4 addresses to add to the gateway's certificate
  # Each with tls.crt, tls.key and ca.crt.
  gatewaySecret: ""
  detectorSecret: ""

# Each stage also takes nodeSelector, tolerations, affinity and podAnnotations.
# With autoscaling, `replicas` is the least. `scratch` bounds the pod's /tmp.
gateway:
  replicas: 2
  autoscaling: {enabled: false, maxReplicas: 4, cpuPercent: 70}
  resources: {requests: {cpu: 250m, memory: 256Mi}, limits: {memory: 2Gi}}
  scratch: 50Gi
  secrets: []  # names of Secrets to mount at /etc/lowsky/secrets/NAME, for the outlets
  service:
    type: ClusterIP
    annotations: {}

# Each pod holds a decoder and its gate.
decoder:
  replicas: 2
  autoscaling: {enabled: false, maxReplicas: 8, cpuPercent: 70}  # a camera that changes pod reconnects
  resources: {requests: {cpu: "1", memory: 1Gi}, limits: {memory: 4Gi}}
  gateResources: {requests: {cpu: "1", memory: 512Mi}, limits: {memory: 2Gi}}
  scratch: 50Gi
  # The most that one pod must hold, also while another is away. It counts toward the decoder's memory.
  sharedMemory: {feeds: 16, width: 1920, height: 1080, colour: false}

preprocess:
  replicas: 2
  autoscaling: {enabled: true, maxReplicas: 8, cpuPercent: 70}
  resources: {requests: {cpu: 500m, memory: 256Mi}, limits: {memory: 1Gi}}
  scratch: 1Gi

fusion:
  replicas: 2
  autoscaling: {enabled: true, maxReplicas: 8, cpuPercent: 70}
  resources: {requests: {cpu: 500m, memory: 256Mi}, limits: {memory: 2Gi}}
  scratch: 1Gi

archive:
  replicas: 2
  autoscaling: {enabled: true, maxReplicas: 4, cpuPercent: 70}
  resources: {requests: {cpu: 500m, memory: 256Mi}, limits: {memory: 2Gi}}
  scratch: 50Gi

# A RayService. For a cluster without GPUs, see values-cpu.yaml.
detector:
  gpu: true
  # Serve scales each model between these, and Ray adds workers when replicas find no room.
  minReplicas: 1
  maxReplicas: 8
  replicasPerWorker: 4  # each gets a core, and an equal share of the worker's GPU
  resources: {requests: {cpu: "1", memory: 512Mi}, limits: {memory: 2Gi}}
  head:
    resources: {requests: {cpu: 500m, memory: 3Gi}, limits: {memory: 4Gi}}
    scratch: 5Gi
  workers:
    min: 1
    max: 4
    idleSeconds: 300
    resources: {requests: {cpu: "3", memory: 8Gi}, limits: {memory: 12Gi}}
    scratch: 5Gi
    runtimeClassName: ""
    tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}

# To use a server of your own, name a Secret whose key `url` holds redis://:password@host:6379, or rediss://.
valkey:
  image: docker.io/valkey/valkey:9.1-alpine
  durable:
    externalSecret: ""
    resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 2Gi}}
    volume: {size: 8Gi, storageClass: ""}
  media:
    externalSecret: ""
    maxMemory: 4gb  # for 100 feeds of 4 Mbit/s; raise the memory limit with it
    resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 5Gi}}

store:
  bucket: lowsky
  # To use a store of your own, give its address, and a Secret with the keys access-key and secret-key.
  externalUrl: ""
  externalSecret: ""
  minio:
    image: docker.io/pgsty/silo:RELEASE.2026-11-12T00-00-00Z  # a maintained fork of MinIO
    resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 2Gi}}
    volume: {size: 200Gi, storageClass: ""}

# Each is made once it has a host.
ingress:
  className: ""
  console: {host: "", tlsSecret: "", annotations: {}}
  api: {host: "", tlsSecret: "", annotations: {}}

networkPolicy:
  enabled: true
  # Who may connect, as NetworkPolicy peers. An empty list means anyone.
  from:
    clients: []
    prometheus:
      - namespaceSelector: {}
    kuberay:
      - namespaceSelector: {}
        podSelector:
          matchLabels: {app.kubernetes.io/component: kuberay-operator}
  # Where pods may connect, as NetworkPolicy egress rules. An empty list means nowhere.
  to:
    cameras: &anywhere
      - to:
          - ipBlock: {cidr: 0.0.0.0/0, except: [169.254.0.0/16]}
          - namespaceSelector: {}
    outlets: *anywhere
    externalServers: *anywhere
    apiServer:
      - ports: [{port: 443}, {port: 6443}]
    dns:
      - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]

monitoring:
  # These two are made only where the Prometheus operator is installed.
  serviceMonitor: true
  rules: true
  labels: {}  # what your Prometheus selects them by, such as {release: kube-prometheus-stack}
  dashboards: true
  dashboardLabels: {grafana_dashboard: "1"}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

# For every container that runs `lowsky serve`, and for `helm test`.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
