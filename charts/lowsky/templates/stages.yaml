{{- range $stage := include "lowsky.stages" . | fromYamlArray }}
{{- $own := get $.Values $stage }}
{{- $it := list $ $stage }}
{{- $containers := dict $stage $own.resources }}
{{- if eq $stage "decoder" }}{{ $_ := set $containers "gate" $own.gateResources }}{{ end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "lowsky.metadata" $it | nindent 2 }}
spec:
  {{- if not $own.autoscaling.enabled }}
  replicas: {{ $own.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "lowsky.selector" $it | nindent 6 }}
  template:
    metadata:
      labels: {{- include "lowsky.selector" $it | nindent 8 }}
      annotations: {{ include "lowsky.podAnnotations" (list $ $stage $own) }}
    spec:
      {{- include "lowsky.pod" (list $ $own) | nindent 6 }}
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "lowsky.selector" $it | nindent 14 }}
      containers:
        {{- range $name, $resources := $containers }}
        - {{ include "lowsky.service" (list $ $name $resources) | indent 10 | trim }}
          {{- if eq $stage "gateway" }}
            - {name: LOWSKY_GATEWAY_LISTEN, value: "0.0.0.0:50051"}
            - {name: LOWSKY_CONSOLE_LISTEN, value: "0.0.0.0:8443"}
            - {name: LOWSKY_TOKENS_FILE, value: /etc/lowsky/tokens/tokens.json}
            - {name: LOWSKY_CONFIG, value: /etc/lowsky/site/site.yaml}
          # It answers until the Service and the Ingress have stopped sending to it.
          lifecycle: {preStop: {sleep: {seconds: 10}}}
          {{- else if eq $stage "decoder" }}
            - name: LOWSKY_PAIR
              valueFrom: {fieldRef: {fieldPath: metadata.uid}}
          {{- end }}
          volumeMounts:
            {{- include "lowsky.mounts" $it | nindent 12 }}
            {{- if eq $stage "decoder" }}
            - {name: frames, mountPath: /dev/shm}
            {{- end }}
        {{- end }}
      volumes:
        - {name: scratch, emptyDir: {sizeLimit: {{ quote $own.scratch }}}}
        {{- with $own.sharedMemory }}
        {{- /* A feed's ring has 20 slots, and two uploads are read beside the live feeds. */}}
        {{- $bytes := mul (add .feeds 2) 20 .width .height (ternary 4 1 .colour) }}
        - {name: frames, emptyDir: {medium: Memory, sizeLimit: {{ add (div $bytes 1048576) 64 }}Mi}}
        {{- end }}
        {{- include "lowsky.volumes" $it | indent 8 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "lowsky.metadata" $it | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "lowsky.selector" $it | nindent 6 }}
{{- if $own.autoscaling.enabled }}
{{- if gt (int $own.replicas) (int $own.autoscaling.maxReplicas) }}
{{- fail (printf "%s.replicas is more than %s.autoscaling.maxReplicas" $stage $stage) }}
{{- end }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "lowsky.metadata" $it | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "lowsky.name" $ }}-{{ $stage }}}
  minReplicas: {{ $own.replicas }}
  maxReplicas: {{ $own.autoscaling.maxReplicas }}
  metrics:
    {{- range $name, $_ := $containers }}
    - type: ContainerResource
      containerResource:
        container: {{ $name }}
        name: cpu
        target: {type: Utilization, averageUtilization: {{ $own.autoscaling.cpuPercent }}}
    {{- end }}
  # Each change moves feeds between pods.
  behavior:
    scaleUp: {stabilizationWindowSeconds: 60}
    scaleDown: {stabilizationWindowSeconds: 900, policies: [{type: Pods, value: 1, periodSeconds: 300}]}
{{- end }}
{{- end }}
