{{- /* Takes (list $ COMPONENTS). */}}
{{- define "lowsky.peers" -}}
{{- $components := dict "key" "app.kubernetes.io/component" "operator" "In" "values" (last .) -}}
{{- $selector := dict "matchLabels" (include "lowsky.releaseLabels" (first .) | fromYaml) "matchExpressions" (list $components) -}}
{{- list (dict "podSelector" $selector) | toJson -}}
{{- end }}

{{- if .Values.networkPolicy.enabled }}
{{- $from := .Values.networkPolicy.from }}
{{- $to := .Values.networkPolicy.to }}
{{- $servers := include "lowsky.servers" . | fromYaml }}
{{- $monitored := include "lowsky.monitored" . | fromYaml }}
{{- $stages := include "lowsky.stages" . | fromYamlArray }}
{{- $ray := list "detector" "ray-worker" }}
{{- $test := include "lowsky.peers" (list . (list "test")) }}
{{- range $pod := concat $stages (keys $servers | sortAlpha) (list "ray-worker" "test") }}
{{- $server := get $servers $pod | default dict }}
{{- if not $server.external }}
{{- /* The rules that lead beyond this release's pods. */}}
{{- $beyond := $to.dns }}
{{- if has $pod (list "decoder" "archive") }}{{ $beyond = concat $beyond $to.cameras }}{{ end }}
{{- if eq $pod "gateway" }}{{ $beyond = concat $beyond $to.outlets }}{{ end }}
{{- if eq $pod "detector" }}{{ $beyond = concat $beyond $to.apiServer }}{{ end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "lowsky.metadata" (list $ $pod) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "lowsky.selector" (list $ $pod) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- if ne $pod "test" }}
  ingress:
  {{- end }}
    {{- with $server }}
    - {ports: [{port: {{ .port }}}], from: {{ include "lowsky.peers" (list $ .callers) }}}
    {{- end }}
    {{- range $monitored }}
    {{- if eq .pod $pod }}
    - {ports: [{port: {{ .port }}}], from: {{ toJson $from.prometheus }}}
    - {ports: [{port: {{ .port }}}], from: {{ $test }}}
    {{- end }}
    {{- end }}
    {{- if eq $pod "gateway" }}
    - {ports: [{port: 50051}, {port: 8443}], from: {{ toJson $from.clients }}}
    - {ports: [{port: 50051}], from: {{ $test }}}
    {{- end }}
    {{- if eq $pod "detector" }}
    - {ports: [{port: 8265}], from: {{ toJson $from.kuberay }}}
    {{- end }}
    {{- if has $pod $ray }}
    - {from: {{ include "lowsky.peers" (list $ $ray) }}}
    {{- end }}
  egress:
    {{- range $name, $called := $servers }}
    {{- if and (has $pod .callers) .external }}
    {{- $beyond = concat $beyond $to.externalServers }}
    {{- else if has $pod .callers }}
    - {ports: [{port: {{ .port }}}], to: {{ include "lowsky.peers" (list $ (list $name)) }}}
    {{- end }}
    {{- end }}
    {{- if has $pod $ray }}
    - {to: {{ include "lowsky.peers" (list $ $ray) }}}
    {{- else if eq $pod "test" }}
    - {to: {{ include "lowsky.peers" (list $ (append $stages "detector")) }}}
    {{- end }}
    {{- range uniq $beyond }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
{{- end }}
{{- end }}
