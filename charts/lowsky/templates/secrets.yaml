{{- /* A value is generated only if the cluster doesn't hold it yet. */}}
{{- if not .Values.secrets.existingSecret }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "lowsky.secret" (list . "secrets"))).data | default dict }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "lowsky.metadata" (list . "secrets") | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
data:
  {{- /* auth_token is Ray's, under the name that KubeRay looks for. */}}
  {{- range list "valkey-password" "media-valkey-password" "minio-password" "detector-token" "metrics-token" "auth_token" }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 40 | b64enc) | quote }}
  {{- end }}
{{- end }}

{{- if not .Values.tokens.existingSecret }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "lowsky.secret" (list . "tokens"))).data | default dict }}
{{- $callers := list }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "lowsky.metadata" (list . "tokens") | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
data:
  {{- range $name, $role := .Values.tokens.users }}
  {{- $token := get $kept $name | b64dec | default (randAlphaNum 40) }}
  {{- $callers = append $callers (dict "name" $name "role" $role "token" $token) }}
  {{ quote $name }}: {{ b64enc $token | quote }}
  {{- end }}
  tokens.json: {{ dict "format" 1 "tokens" $callers | toJson | b64enc }}
{{- end }}

{{- if not .Values.site.existingSecret }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "lowsky.metadata" (list . "site") | nindent 2 }}
data:
  site.yaml: {{ .Values.site.config | default "feeds: {}" | b64enc | quote }}
{{- else if .Values.site.config }}
{{- fail "give site.config or site.existingSecret, not both" }}
{{- end }}
