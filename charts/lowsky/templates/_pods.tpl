{{/* What every pod has. Takes (list $ ITS-VALUES). */}}
{{- define "lowsky.pod" -}}
{{- $ := first . -}}
{{- /* Kubernetes would name variables after the Services, and theirs too would start with LOWSKY_. */ -}}
enableServiceLinks: false
securityContext: {{ toJson $.Values.podSecurityContext }}
{{- with $.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $key, $value := pick (last .) "nodeSelector" "tolerations" "affinity" "runtimeClassName" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{/* What every container has. Takes (list $ IMAGE RESOURCES). */}}
{{- define "lowsky.container" -}}
{{- $ := first . -}}
image: {{ index . 1 | quote }}
imagePullPolicy: {{ $.Values.image.pullPolicy }}
securityContext: {{ toJson $.Values.securityContext }}
resources: {{ toJson (last .) }}
{{- end }}

{{/* Takes (list VARIABLE SECRET KEY). */}}
{{- define "lowsky.fromSecret" -}}
- name: {{ first . }}
  valueFrom: {secretKeyRef: {name: {{ index . 1 | quote }}, key: {{ last . | quote }}}}
{{- end }}

{{- define "lowsky.podIp" -}}
- name: POD_IP
  valueFrom: {fieldRef: {fieldPath: status.podIP}}
{{- end }}

{{/* The variables that lead a pod to the servers that it calls. Takes (list $ COMPONENT). */}}
{{- define "lowsky.serverEnv" -}}
{{- $ := first . -}}
{{- $pod := last . -}}
{{- $secret := include "lowsky.secret" (list $ "secrets") -}}
{{- $servers := include "lowsky.servers" $ | fromYaml -}}
- {name: LOWSKY_PLAINTEXT, value: {{ ternary "0" "1" $.Values.tls.enabled | quote }}}
{{- range $name, $role := dict "valkey" (list "REDIS" $.Values.valkey.durable) "media-valkey" (list "MEDIA_REDIS" $.Values.valkey.media) }}
{{- $server := get $servers $name }}
{{- if has $pod $server.callers }}
{{- if $server.external }}
{{ include "lowsky.fromSecret" (list (printf "LOWSKY_%s_URL" (first $role)) (last $role).externalSecret "url") }}
{{- else }}
{{ include "lowsky.fromSecret" (list (printf "%s_PASSWORD" (first $role)) $secret (printf "%s-password" $name)) }}
- name: LOWSKY_{{ first $role }}_URL
  value: redis://:$({{ first $role }}_PASSWORD)@{{ include "lowsky.host" (list $ $name) }}:{{ $server.port }}
{{- end }}
{{- end }}
{{- end }}
{{- if has $pod $servers.minio.callers }}
- {name: LOWSKY_S3_BUCKET, value: {{ quote $.Values.store.bucket }}}
{{- if $servers.minio.external }}
- {name: LOWSKY_S3_URL, value: {{ quote $.Values.store.externalUrl }}}
{{ include "lowsky.fromSecret" (list "LOWSKY_S3_ACCESS_KEY" $.Values.store.externalSecret "access-key") }}
{{ include "lowsky.fromSecret" (list "LOWSKY_S3_SECRET_KEY" $.Values.store.externalSecret "secret-key") }}
{{- else }}
- {name: LOWSKY_S3_URL, value: "http://{{ include "lowsky.host" (list $ "minio") }}:{{ $servers.minio.port }}"}
- {name: LOWSKY_S3_ACCESS_KEY, value: lowsky}
{{ include "lowsky.fromSecret" (list "LOWSKY_S3_SECRET_KEY" $secret "minio-password") }}
{{- end }}
{{- end }}
{{- if has $pod $servers.detector.callers }}
- {name: LOWSKY_DETECTOR_ADDRESS, value: "{{ include "lowsky.host" (list $ "detector") }}:{{ $servers.detector.port }}"}
{{ include "lowsky.fromSecret" (list "LOWSKY_DETECTOR_TOKEN" $secret "detector-token") }}
{{- if $.Values.tls.enabled }}
- {name: LOWSKY_TLS_CA, value: /etc/lowsky/authority/ca.crt}
{{- end }}
{{- end }}
{{- end }}

{{/*
The Secrets and the user's volumes that a pod mounts, by name, each with its path and source.
Takes (list $ COMPONENT).
*/}}
{{- define "lowsky.files" -}}
{{- $ := first . -}}
{{- $pod := last . -}}
{{- range $name, $source := dict "models" $.Values.modelsVolume "maps" $.Values.mapsVolume }}
{{- if and $source (ne $pod "test") }}
{{ $name }}: {path: /srv/lowsky/{{ $name }}, source: {{ toJson $source }}}
{{- end }}
{{- end }}
{{- if $.Values.tls.enabled }}
{{- if has $pod (list "gateway" "detector") }}
tls:
  path: /etc/lowsky/tls
  source: {secret: {secretName: {{ include "lowsky.secret" (list $ (printf "%s-tls" $pod)) | quote }}}}
{{- end }}
{{- with get (dict "gateway" "detector-tls" "preprocess" "detector-tls" "test" "gateway-tls") $pod }}
authority:
  path: /etc/lowsky/authority
  source: {secret: {secretName: {{ include "lowsky.secret" (list $ .) | quote }}, items: [{key: ca.crt, path: ca.crt}]}}
{{- end }}
{{- end }}
{{- if eq $pod "gateway" }}
{{- range list "tokens" "site" }}
{{ . }}: {path: /etc/lowsky/{{ . }}, source: {secret: {secretName: {{ include "lowsky.secret" (list $ .) | quote }}}}}
{{- end }}
{{- range $index, $name := $.Values.gateway.secrets }}
secret-{{ $index }}: {path: /etc/lowsky/secrets/{{ $name }}, source: {secret: {secretName: {{ quote $name }}}}}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes (list $ COMPONENT), as does the next. */}}
{{- define "lowsky.volumes" -}}
{{- range $name, $file := include "lowsky.files" . | fromYaml }}
- {{ set $file.source "name" $name | toJson }}
{{- end }}
{{- range (first .).Values.extraVolumes }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{- define "lowsky.mounts" -}}
- {name: scratch, mountPath: /tmp}
{{- range $name, $file := include "lowsky.files" . | fromYaml }}
- {name: {{ $name }}, mountPath: {{ quote $file.path }}, readOnly: true}
{{- end }}
{{- range (first .).Values.extraVolumeMounts }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/*
A container that runs `lowsky serve`. Takes (list $ STAGE RESOURCES).
The caller adds volumeMounts, and may go on with the list of variables, which comes last.
*/}}
{{- define "lowsky.service" -}}
{{- $ := first . -}}
{{- $stage := index . 1 -}}
{{- $at := get (include "lowsky.monitored" $ | fromYaml) $stage -}}
name: {{ $stage }}
{{ include "lowsky.container" (list $ (include "lowsky.image" $) (last .)) }}
command: [lowsky, serve, {{ $stage }}]
terminationMessagePolicy: FallbackToLogsOnError
ports:
  - {name: {{ $stage }}, containerPort: {{ $at.port }}}
  {{- if eq $stage "gateway" }}
  - {name: api, containerPort: 50051}
  - {name: console, containerPort: 8443}
  {{- end }}
startupProbe:
  {httpGet: {path: /livez, port: {{ $at.port }}}, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 60}
livenessProbe:
  {httpGet: {path: /livez, port: {{ $at.port }}}, periodSeconds: 10, timeoutSeconds: 10, failureThreshold: 3}
readinessProbe:
  {httpGet: {path: /healthz, port: {{ $at.port }}}, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 3}
env:
  - {name: LOWSKY_METRICS_LISTEN, value: "0.0.0.0:{{ $at.port }}"}
  {{- include "lowsky.fromSecret" (list "LOWSKY_METRICS_TOKEN" (include "lowsky.secret" (list $ "secrets")) "metrics-token") | nindent 2 }}
  - {name: LOWSKY_SPOOL_DIR, value: /tmp}
  - {name: LOWSKY_RETENTION_DAYS, value: {{ quote $.Values.retentionDays }}}
  - {name: LOWSKY_ALLOWED_NETWORKS, value: {{ join "," $.Values.allowedNetworks | quote }}}
  {{- if $.Values.modelsVolume }}
  - {name: LOWSKY_MODELS_DIR, value: /srv/lowsky/models}
  {{- end }}
  {{- if and $.Values.tls.enabled (has $stage (list "gateway" "detector")) }}
  - {name: LOWSKY_TLS_CERT, value: /etc/lowsky/tls/tls.crt}
  - {name: LOWSKY_TLS_KEY, value: /etc/lowsky/tls/tls.key}
  {{- end }}
  {{- include "lowsky.serverEnv" (list $ $at.pod) | nindent 2 }}
  {{- range $.Values.extraEnv }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
