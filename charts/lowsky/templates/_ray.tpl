{{/* The mounts that a Ray node shares with its pod. KubeRay would add these volumes, under the same names. */}}
{{- define "lowsky.rayMounts" -}}
- {name: ray-logs, mountPath: /tmp/ray}
- {name: shared-mem, mountPath: /dev/shm}
{{- end }}

{{/* Takes the group's values. */}}
{{- define "lowsky.rayVolumes" -}}
- {name: scratch, emptyDir: {sizeLimit: {{ quote .scratch }}}}
- {name: ray-logs, emptyDir: {sizeLimit: {{ quote .scratch }}}}
- {name: shared-mem, emptyDir: {medium: Memory, sizeLimit: 512Mi}}
{{- end }}

{{/* Takes the node's cores. Calls go to replicas by gRPC, so the object store can be small. */}}
{{- define "lowsky.rayStartParams" -}}
num-cpus: {{ quote . }}
node-ip-address: $POD_IP
object-store-memory: "268435456"
{{- end }}

{{/* A Ray node's container. Takes (list $ IMAGE RESOURCES). */}}
{{- define "lowsky.rayNode" -}}
name: ray
{{ include "lowsky.container" . }}
command: [python, -m, lowsky.detector.ray_node, bash, -c]
args: ["ulimit -n 65536; exec $(KUBERAY_GEN_RAY_START_CMD)"]
env:
  {{- include "lowsky.podIp" . | nindent 2 }}
volumeMounts:
  - {name: scratch, mountPath: /tmp}
  {{- include "lowsky.rayMounts" . | nindent 2 }}
{{- /* KubeRay's own readiness probe asks Serve's HTTP proxy, which lowsky doesn't run. */}}
startupProbe:
  {httpGet: {path: /api/healthz, port: 52365}, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 60}
livenessProbe:
  {httpGet: {path: /api/healthz, port: 52365}, periodSeconds: 10, timeoutSeconds: 10, failureThreshold: 12}
readinessProbe:
  {httpGet: {path: /api/healthz, port: 52365}, periodSeconds: 5, timeoutSeconds: 10, failureThreshold: 6}
# Callers reconnect every 15 s, so by now they have all moved to the next cluster.
lifecycle: {preStop: {sleep: {seconds: 25}}}
{{- end }}
