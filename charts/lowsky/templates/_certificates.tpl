{{/* The names in a server's certificate. Takes (list $ SERVER), as does the next. */}}
{{- define "lowsky.certificateNames" -}}
{{- $ := first . -}}
{{- $names := list (include "lowsky.host" .) -}}
{{- if eq (last .) "gateway" -}}
{{- $service := printf "%s-gateway" (include "lowsky.name" $) -}}
{{- $local := list $service (printf "%s.%s" $service $.Release.Namespace) (printf "%s.cluster.local" (first $names)) -}}
{{- $public := list $.Values.ingress.console.host $.Values.ingress.api.host -}}
{{- $names = concat $names $local (list "localhost" "127.0.0.1") $public $.Values.tls.extraNames -}}
{{- end -}}
{{- $names | compact | uniq | toJson -}}
{{- end }}

{{/*
Says which certificate a server should have: the day of issue, and a digest of its names. It changes when the
names do, or once the certificate is a year old. Then a new one is issued, and the server's pod is replaced.
*/}}
{{- define "lowsky.certificateEdition" -}}
{{- $ := first . -}}
{{- $stored := lookup "v1" "Secret" $.Release.Namespace (printf "%s-%s-tls" (include "lowsky.name" $) (last .)) -}}
{{- $edition := dig "metadata" "annotations" "lowsky/certificate" "" $stored -}}
{{- $digest := include "lowsky.certificateNames" . | sha256sum | trunc 8 -}}
{{- $yearAgo := dateInZone "2006-01-02" (now | dateModify "-8760h") "UTC" -}}
{{- if and (hasSuffix $digest $edition) (gt $edition $yearAgo) -}}
{{- $edition -}}
{{- else -}}
{{- dateInZone "2006-01-02" now "UTC" }}-{{ $digest -}}
{{- end -}}
{{- end }}

{{/* The servers whose certificates the chart issues. */}}
{{- define "lowsky.certified" -}}
{{- if .Values.tls.enabled }}
{{- if not .Values.tls.gatewaySecret }}
- gateway
{{- end }}
{{- if not .Values.tls.detectorSecret }}
- detector
{{- end }}
{{- end }}
{{- end }}

{{/* Takes (list $ COMPONENT ITS-VALUES). */}}
{{- define "lowsky.podAnnotations" -}}
{{- $annotations := deepCopy (get (last .) "podAnnotations" | default dict) -}}
{{- if has (index . 1) (include "lowsky.certified" (first .) | fromYamlArray) -}}
{{- $_ := set $annotations "lowsky/certificate" (include "lowsky.certificateEdition" (initial .)) -}}
{{- end -}}
{{- toJson $annotations -}}
{{- end }}
