{{- with $servers := include "lowsky.certified" . | fromYamlArray }}
{{- $name := include "lowsky.name" $ }}
{{- $kept := (lookup "v1" "Secret" $.Release.Namespace (printf "%s-authority" $name)).data }}
{{- $authority := dict }}
{{- if $kept }}
{{- $authority = buildCustomCert (get $kept "tls.crt") (get $kept "tls.key") }}
{{- else }}
{{- $authority = genCAWithKey (printf "%s authority" $name) 7300 (genPrivateKey "ecdsa") }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "lowsky.metadata" (list $ "authority") | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
type: kubernetes.io/tls
data:
  tls.crt: {{ b64enc $authority.Cert }}
  tls.key: {{ b64enc $authority.Key }}
{{- range $server := $servers }}
{{- $edition := include "lowsky.certificateEdition" (list $ $server) }}
{{- $stored := lookup "v1" "Secret" $.Release.Namespace (printf "%s-%s-tls" $name $server) }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "lowsky.metadata" (list $ (printf "%s-tls" $server)) | nindent 2 }}
  annotations: {lowsky/certificate: {{ quote $edition }}}
type: kubernetes.io/tls
{{- if and $kept (eq $edition (dig "metadata" "annotations" "lowsky/certificate" "" $stored)) }}
data: {{ toJson $stored.data }}
{{- else }}
{{- $addresses := list }}
{{- $hosts := list }}
{{- range include "lowsky.certificateNames" (list $ $server) | fromJsonArray }}
{{- if regexMatch "^[0-9.]+$" . }}{{ $addresses = append $addresses . }}{{ else }}{{ $hosts = append $hosts . }}{{ end }}
{{- end }}
{{- $certificate := genSignedCertWithKey (printf "%s-%s" $name $server) $addresses $hosts 820 $authority (genPrivateKey "ecdsa") }}
data:
  ca.crt: {{ b64enc $authority.Cert }}
  tls.crt: {{ b64enc $certificate.Cert }}
  tls.key: {{ b64enc $certificate.Key }}
{{- end }}
{{- end }}
{{- end }}
