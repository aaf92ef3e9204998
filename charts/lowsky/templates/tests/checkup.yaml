{{- $it := list . "test" }}
apiVersion: v1
kind: Pod
metadata:
  {{- include "lowsky.metadata" $it | nindent 2 }}
  annotations: {helm.sh/hook: test, helm.sh/hook-delete-policy: before-hook-creation}
spec:
  {{- include "lowsky.pod" (list . .Values.gateway) | nindent 2 }}
  automountServiceAccountToken: false
  restartPolicy: Never
  containers:
    - name: checkup
      {{- include "lowsky.container" (list . (include "lowsky.image" .) .Values.gateway.resources) | nindent 6 }}
      command: [python, -m, lowsky.cli.checkup]
      args:
        {{- range $stage, $at := include "lowsky.monitored" . | fromYaml }}
        - {{ include "lowsky.host" (list $ (printf "%s-metrics" $stage)) }}:{{ $at.port }}
        {{- end }}
      env:
        - {name: LOWSKY_ADDRESS, value: "{{ include "lowsky.host" (list . "gateway") }}:50051"}
        {{- include "lowsky.fromSecret" (list "LOWSKY_TOKEN" (include "lowsky.secret" (list . "tokens")) (include "lowsky.operator" .)) | nindent 8 }}
        {{- if .Values.tls.enabled }}
        - {name: LOWSKY_TLS_CA, value: /etc/lowsky/authority/ca.crt}
        {{- end }}
        {{- include "lowsky.serverEnv" $it | nindent 8 }}
        {{- range .Values.extraEnv }}
        - {{ toJson . }}
        {{- end }}
      volumeMounts: {{- include "lowsky.mounts" $it | nindent 8 }}
  volumes:
    - {name: scratch, emptyDir: {}}
    {{- include "lowsky.volumes" $it | indent 4 }}
