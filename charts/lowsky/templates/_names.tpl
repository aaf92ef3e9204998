{{/* KubeRay takes names of at most 47 characters, and adds to this one. */}}
{{- define "lowsky.name" -}}
{{- $name := ternary .Release.Name (printf "%s-lowsky" .Release.Name) (contains "lowsky" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 36 | trimSuffix "-" -}}
{{- end }}

{{/* Not app.kubernetes.io/name, by which KubeRay selects its own pods. */}}
{{- define "lowsky.releaseLabels" -}}
app.kubernetes.io/part-of: lowsky
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes (list $ COMPONENT), as do the next two. */}}
{{- define "lowsky.selector" -}}
{{ include "lowsky.releaseLabels" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "lowsky.host" -}}
{{ include "lowsky.name" (first .) }}-{{ last . }}.{{ (first .).Release.Namespace }}.svc
{{- end }}

{{/* Labels come last, so that a caller can add to them. */}}
{{- define "lowsky.metadata" -}}
{{- $ := first . -}}
name: {{ include "lowsky.name" $ }}-{{ last . }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- include "lowsky.selector" . | nindent 2 }}
  app.kubernetes.io/name: lowsky
  app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $.Release.Service }}
{{- end }}

{{- define "lowsky.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "lowsky.cudaImage" -}}
{{- if .Values.image.cudaTag -}}
{{ .Values.image.repository }}:{{ .Values.image.cudaTag }}
{{- else -}}
{{ include "lowsky.image" . }}-cuda
{{- end -}}
{{- end }}

{{/* Takes (list $ PART), and gives the name of the user's Secret for it, or else of ours. */}}
{{- define "lowsky.secret" -}}
{{- $ := first . -}}
{{- $given := dict
    "secrets" $.Values.secrets.existingSecret
    "tokens" $.Values.tokens.existingSecret
    "site" $.Values.site.existingSecret
    "gateway-tls" $.Values.tls.gatewaySecret
    "detector-tls" $.Values.tls.detectorSecret -}}
{{- get $given (last .) | default (printf "%s-%s" (include "lowsky.name" $) (last .)) -}}
{{- end }}

{{/* The stages that are Deployments. The gate is in the decoder's pod. */}}
{{- define "lowsky.stages" -}}
[gateway, decoder, preprocess, fusion, archive]
{{- end }}

{{/* Where each service's metrics and probes are. */}}
{{- define "lowsky.monitored" -}}
gateway: {pod: gateway, port: 9100}
decoder: {pod: decoder, port: 9100}
gate: {pod: decoder, port: 9101}
preprocess: {pod: preprocess, port: 9100}
detector: {pod: detector, port: 9100}
fusion: {pod: fusion, port: 9100}
archive: {pod: archive, port: 9100}
{{- end }}

{{/* Which pods call which server. Both the passwords that they get and the NetworkPolicies follow from it. */}}
{{- define "lowsky.servers" -}}
{{- $stages := include "lowsky.stages" . }}
valkey: {port: 6379, callers: {{ $stages }}, external: {{ not (empty .Values.valkey.durable.externalSecret) }}}
media-valkey: {port: 6379, callers: {{ $stages }}, external: {{ not (empty .Values.valkey.media.externalSecret) }}}
minio: {port: 9000, callers: [gateway, decoder, archive, test], external: {{ not (empty .Values.store.externalUrl) }}}
detector: {port: 50052, callers: [gateway, preprocess], external: false}
{{- end }}

{{/* The user whose token the notes and `helm test` use: the first operator by name. */}}
{{- define "lowsky.operator" -}}
{{- $operators := list -}}
{{- range $name, $role := .Values.tokens.users -}}
{{- if eq $role "operator" }}{{ $operators = append $operators $name }}{{ end -}}
{{- end -}}
{{- first $operators | required "tokens.users has no operator" -}}
{{- end }}
