{{- $own := .Values.monitoring }}
{{- $operator := .Capabilities.APIVersions.Has "monitoring.coreos.com/v1" }}
{{- range $stage, $at := include "lowsky.monitored" . | fromYaml }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "lowsky.metadata" (list $ (printf "%s-metrics" $stage)) | nindent 2 }}
    stage: {{ $stage }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "lowsky.selector" (list $ $at.pod) | nindent 4 }}
  ports:
    - {name: metrics, port: {{ $at.port }}}
{{- end }}

{{- if and $operator $own.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "lowsky.metadata" (list . "services") | nindent 2 }}
    {{- with $own.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "lowsky.releaseLabels" . | nindent 6 }}
    matchExpressions: [{key: stage, operator: Exists}]
  targetLabels: [stage]
  endpoints:
    - port: metrics
      interval: 15s
      authorization:
        credentials: {name: {{ include "lowsky.secret" (list . "secrets") | quote }}, key: metrics-token}
      relabelings:
        - {action: replace, targetLabel: job, replacement: lowsky}
{{- end }}

{{- if and $operator $own.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "lowsky.metadata" (list . "alerts") | nindent 2 }}
    {{- with $own.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}

{{- if $own.dashboards }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "lowsky.metadata" (list . "dashboards") | nindent 2 }}
    {{- with $own.dashboardLabels }}{{ toYaml . | nindent 4 }}{{ end }}
data:
  {{- /* Grafana's sidecar puts all charts' dashboards in one folder. */}}
  {{- range $path, $content := .Files.Glob "files/dashboards/*.json" }}
  lowsky-{{ base $path }}: {{ toString $content | toJson }}
  {{- end }}
{{- end }}
