{{- if eq .Values.certificate.source "cert-manager" }}
{{- $name := include "kq.name" . }}{{ $host := include "kq.gateHost" . }}
{{- if not .Values.certificate.issuerRef }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "kq.metadata" (list . "self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
# The registration holds this CA, so it lasts long and keeps its key: the gate's renewals need no change there.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "kq.metadata" (list . "ca") | nindent 2 }}
spec:
  isCA: true
  commonName: karmada-queues CA
  secretName: {{ $name }}-ca
  duration: 262800h
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: {{ $name }}-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "kq.metadata" (list . "ca") | nindent 2 }}
spec:
  ca: {secretName: {{ $name }}-ca}
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "kq.metadata" (list . "gate") | nindent 2 }}
spec:
  secretName: {{ include "kq.tlsSecret" . }}
  {{ ternary "ipAddresses" "dnsNames" (regexMatch "^[0-9.]+$|:" $host) }}: [{{ quote $host }}]
  usages: [digital signature, key encipherment, server auth]
  # The gate reads two files, which with a new key could be of different renewals for a moment.
  privateKey: {rotationPolicy: Never}
  issuerRef: {{ .Values.certificate.issuerRef | default (dict "kind" "Issuer" "name" (printf "%s-ca" $name)) | toJson }}
{{- end }}
