{{- $tls := .Values.tls.enabled }}
apiVersion: v1
kind: Service
metadata:
  {{- include "lowsky.metadata" (list . "gateway") | nindent 2 }}
  annotations: {{ toJson .Values.gateway.service.annotations }}
spec:
  type: {{ .Values.gateway.service.type }}
  selector: {{- include "lowsky.selector" (list . "gateway") | nindent 4 }}
  ports:
    - {name: api, port: 50051, appProtocol: {{ ternary "https" "kubernetes.io/h2c" $tls }}}
    - {name: console, port: 8443, appProtocol: {{ ternary "https" "http" $tls }}}
{{- range $port, $protocol := dict "console" "HTTP" "api" "GRPC" }}
{{- $own := get $.Values.ingress $port }}
{{- if $own.host }}
{{- /* Uploads are large, and watches stay open. */}}
{{- $forNginx := dict
    "nginx.ingress.kubernetes.io/backend-protocol" (printf "%s%s" $protocol (ternary "S" "" $tls))
    "nginx.ingress.kubernetes.io/proxy-body-size" "0"
    "nginx.ingress.kubernetes.io/proxy-read-timeout" "3600"
    "nginx.ingress.kubernetes.io/proxy-send-timeout" "3600" }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "lowsky.metadata" (list $ $port) | nindent 2 }}
  annotations: {{ mergeOverwrite $forNginx $own.annotations | toJson }}
spec:
  {{- with $.Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote $own.host }}]
      {{- if or $own.tlsSecret $tls }}
      secretName: {{ $own.tlsSecret | default (include "lowsky.secret" (list $ "gateway-tls")) | quote }}
      {{- end }}
  rules:
    - host: {{ quote $own.host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ include "lowsky.name" $ }}-gateway, port: {name: {{ $port }}}}
{{- end }}
{{- end }}
