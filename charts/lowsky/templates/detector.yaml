{{- $own := .Values.detector }}
{{- $secret := include "lowsky.secret" (list . "secrets") }}
{{- $image := include "lowsky.image" . }}
{{- $port := (include "lowsky.servers" . | fromYaml).detector.port }}
{{- if gt (int $own.minReplicas) (int $own.maxReplicas) }}
{{- fail "detector.minReplicas is more than detector.maxReplicas" }}
{{- else if gt (int $own.workers.min) (int $own.workers.max) }}
{{- fail "detector.workers.min is more than detector.workers.max" }}
{{- else if gt (mul 2 $own.minReplicas) (mul $own.workers.max $own.replicasPerWorker) }}
{{- fail "the detector's workers have no room for detector.minReplicas of the sky and patrol models: raise detector.workers.max or detector.replicasPerWorker" }}
{{- end }}
{{- /* It keeps KubeRay from replacing the containers' commands. */}}
{{- $ownCommand := dict "ray.io/overwrite-container-cmd" "true" }}
apiVersion: ray.io/v1
kind: RayService
metadata:
  {{- include "lowsky.metadata" (list . "ray") | nindent 2 }}
spec:
  # The detector service deploys an application for each model, and KubeRay waits for those to run.
  serveConfigV2: |
    proxy_location: Disabled
    applications: []
  excludeHeadPodFromServeSvc: true
  rayClusterConfig:
    rayVersion: 2.61.0
    authOptions: {mode: token, secretName: {{ quote $secret }}}
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
      idleTimeoutSeconds: {{ $own.workers.idleSeconds }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      securityContext: {{ toJson .Values.securityContext }}
      volumeMounts:
        - {name: scratch, mountPath: /tmp}
    headGroupSpec:
      rayStartParams: {{- include "lowsky.rayStartParams" 0 | nindent 8 }}
      template:
        metadata:
          labels: {{- include "lowsky.selector" (list . "detector") | nindent 12 }}
          annotations: {{ merge (include "lowsky.podAnnotations" (list . "detector" $own.head) | fromJson) $ownCommand (dict "cluster-autoscaler.kubernetes.io/safe-to-evict" "false") | toJson }}
        spec:
          {{- include "lowsky.pod" (list . $own.head) | nindent 10 }}
          terminationGracePeriodSeconds: 45
          # Ray's driver finds its node by looking through the processes.
          shareProcessNamespace: true
          initContainers:
            # A sidecar, since KubeRay's pods restart no ordinary container.
            - restartPolicy: Always
              {{- include "lowsky.service" (list . "detector" $own.resources) | nindent 14 }}
                {{- include "lowsky.podIp" . | nindent 16 }}
                - {name: LOWSKY_RAY_ADDRESS, value: "$(POD_IP):6379"}
                - {name: LOWSKY_DETECTOR_LISTEN, value: "0.0.0.0:{{ $port }}"}
                - {name: LOWSKY_DETECTOR_DEVICE, value: {{ ternary "gpu" "cpu" $own.gpu }}}
                - {name: LOWSKY_GPU_SHARE, value: "{{ divf (div 1000 $own.replicasPerWorker) 1000 }}"}
                - {name: LOWSKY_MIN_REPLICAS, value: {{ quote $own.minReplicas }}}
                - {name: LOWSKY_MAX_REPLICAS, value: {{ quote $own.maxReplicas }}}
                - {name: RAY_AUTH_MODE, value: token}
                {{- include "lowsky.fromSecret" (list "RAY_AUTH_TOKEN" $secret "auth_token") | nindent 16 }}
                {{- include "lowsky.fromSecret" (list "LOWSKY_DETECTOR_TOKEN" $secret "detector-token") | nindent 16 }}
              volumeMounts:
                {{- include "lowsky.mounts" (list . "detector") | nindent 16 }}
                {{- include "lowsky.rayMounts" . | nindent 16 }}
          containers:
            - {{ include "lowsky.rayNode" (list . $image $own.head.resources) | indent 14 | trim }}
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
                - {name: serve, containerPort: 8000}  # KubeRay asks for it, but nothing listens
          volumes:
            {{- include "lowsky.rayVolumes" $own.head | nindent 12 }}
            {{- include "lowsky.volumes" (list . "detector") | indent 12 }}
    {{- $resources := deepCopy $own.workers.resources }}
    {{- if $own.gpu }}
    {{- $resources = merge $resources (dict "limits" (dict "nvidia.com/gpu" 1)) }}
    {{- $image = include "lowsky.cudaImage" . }}
    {{- end }}
    workerGroupSpecs:
      - groupName: {{ ternary "gpu" "cpu" $own.gpu }}
        replicas: {{ $own.workers.min }}
        minReplicas: {{ $own.workers.min }}
        maxReplicas: {{ $own.workers.max }}
        rayStartParams: {{- include "lowsky.rayStartParams" $own.replicasPerWorker | nindent 10 }}
        template:
          metadata:
            labels: {{- include "lowsky.selector" (list . "ray-worker") | nindent 14 }}
            annotations: {{ merge (include "lowsky.podAnnotations" (list . "ray-worker" $own.workers) | fromJson) $ownCommand | toJson }}
          spec:
            {{- include "lowsky.pod" (list . $own.workers) | nindent 12 }}
            automountServiceAccountToken: false
            terminationGracePeriodSeconds: 45
            containers:
              - {{ include "lowsky.rayNode" (list . $image $resources) | indent 16 | trim }}
            volumes:
              {{- include "lowsky.rayVolumes" $own.workers | nindent 14 }}
---
# It leads to each head whose detector has a model ready, which during an upgrade may be two.
apiVersion: v1
kind: Service
metadata:
  {{- include "lowsky.metadata" (list . "detector") | nindent 2 }}
spec:
  selector: {{- include "lowsky.selector" (list . "detector") | nindent 4 }}
  ports:
    - {name: detector, port: {{ $port }}}
{{- if gt (int $own.workers.min) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "lowsky.metadata" (list . "ray-worker") | nindent 2 }}
spec:
  # maxUnavailable needs a controller with a scale, which a RayCluster isn't.
  minAvailable: {{ sub $own.workers.min 1 }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "lowsky.selector" (list . "ray-worker") | nindent 6 }}
{{- end }}
