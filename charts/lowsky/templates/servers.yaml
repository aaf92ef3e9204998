{{- $secret := include "lowsky.secret" (list . "secrets") }}
{{- $servers := include "lowsky.servers" . | fromYaml }}
{{- range $name, $own := dict "valkey" .Values.valkey.durable "media-valkey" .Values.valkey.media "minio" .Values.store.minio }}
{{- $server := get $servers $name }}
{{- $it := list $ $name }}
{{- if not $server.external }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "lowsky.metadata" $it | nindent 2 }}
spec:
  selector: {{- include "lowsky.selector" $it | nindent 4 }}
  ports:
    - {name: {{ $name }}, port: {{ $server.port }}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "lowsky.metadata" $it | nindent 2 }}
spec:
  serviceName: {{ include "lowsky.name" $ }}-{{ $name }}
  replicas: 1
  selector:
    matchLabels: {{- include "lowsky.selector" $it | nindent 6 }}
  template:
    metadata:
      labels: {{- include "lowsky.selector" $it | nindent 8 }}
      annotations: {{ include "lowsky.podAnnotations" (list $ $name $own) }}
    spec:
      {{- include "lowsky.pod" (list $ $own) | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: {{ $name }}
          {{- include "lowsky.container" (list $ ($own.image | default $.Values.valkey.image) $own.resources) | nindent 10 }}
          ports:
            - {name: {{ $name }}, containerPort: {{ $server.port }}}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: scratch, mountPath: /tmp}
          startupProbe: {tcpSocket: {port: {{ $server.port }}}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {tcpSocket: {port: {{ $server.port }}}, periodSeconds: 10, timeoutSeconds: 10}
          {{- if eq $name "minio" }}
          readinessProbe: {httpGet: {path: /minio/health/cluster, port: {{ $server.port }}}, periodSeconds: 5, timeoutSeconds: 5}
          args: [server, --quiet, --address, ":{{ $server.port }}", /data/objects]
          env:
            - {name: HOME, value: /tmp}
            - {name: MINIO_UPDATE, value: "off"}
            - {name: MINIO_BROWSER, value: "off"}
            - {name: MINIO_CALLHOME_ENABLE, value: "off"}
            - {name: MINIO_ROOT_USER, value: lowsky}
            {{- include "lowsky.fromSecret" (list "MINIO_ROOT_PASSWORD" $secret "minio-password") | nindent 12 }}
          {{- else }}
          readinessProbe: {exec: {command: [sh, -c, "valkey-cli ping | grep -q PONG"]}, periodSeconds: 5, timeoutSeconds: 5}
          # The password goes by stdin, since the node's users can read a command line.
          command:
            - sh
            - -c
            - |
              exec valkey-server - <<END
              dir /data
              requirepass "$REDISCLI_AUTH"
              save ""
              {{- if eq $name "valkey" }}
              appendonly yes
              appendfsync always
              maxmemory-policy noeviction
              {{- else }}
              maxmemory {{ $own.maxMemory }}
              maxmemory-policy volatile-lru
              {{- end }}
              END
          env:
            {{- include "lowsky.fromSecret" (list "REDISCLI_AUTH" $secret (printf "%s-password" $name)) | nindent 12 }}
          {{- end }}
      volumes:
        - {name: scratch, emptyDir: {}}
        {{- if not $own.volume }}
        - {name: data, emptyDir: {}}
        {{- end }}
  {{- with $own.volume }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ quote .size }}}}
        {{- with .storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
  {{- end }}
{{- end }}
{{- end }}
