{{/* Each takes a list: the root context, and a component's name. A component gets only the secrets it uses. */}}

{{- define "kq.env" -}}
{{- $root := first . }}{{ $name := last . }}{{ $values := $root.Values -}}
{{- $env := dict "KQ_DATA_DIR" "/tmp/data" }}{{ $secrets := dict }}
{{- range $key, $value := $values.settings }}
  {{- $text := ternary (join "," $value) (toString $value) (kindIs "slice" $value) }}
  {{- if $text }}{{ $_ := set $env (printf "KQ_%s" (snakecase $key | upper)) $text }}{{ end }}
{{- end }}
{{- if has $name (list "web" "worker" "beat" "migrate") }}
  {{- $secrets = dict "KQ_DATABASE_URL" "databaseUrl" "KQ_BROKER_URL" "brokerUrl" "KQ_SECRET_KEY" "secretKey" }}
{{- end }}
{{- if eq $name "web" }}
  {{- $_ := set $secrets "KQ_METRICS_TOKEN" "metricsToken" }}
  {{- $_ := set $secrets "KQ_OIDC_CLIENT_SECRET" "oidcClientSecret" }}
  {{- $service := printf "%s-web.%s.svc" (include "kq.name" $root) $root.Release.Namespace }}
  {{- $_ := set $env "KQ_ALLOWED_HOSTS" (append $values.settings.allowedHosts $service | concat (list "localhost" "127.0.0.1") | join ",") }}
{{- end }}
{{- if has $name (list "web" "worker" "install" "uninstall") }}{{ $_ := set $env "KUBECONFIG" "/etc/karmada/kubeconfig" }}{{ end }}
{{- if eq $name "gate" }}{{ $_ := set $env "KQ_GATE_HOSTS" (include "kq.gateHost" $root) }}{{ end }}
{{- if has $name (list "gate" "install") }}
  {{- if include "kq.tlsSecret" $root }}
    {{- $_ := set $env "KQ_GATE_CERT" "/etc/gate/tls.crt" }}
    {{- $_ := set $env "KQ_GATE_KEY" "/etc/gate/tls.key" }}
    {{- if not $values.certificate.systemTrust }}{{ $_ := set $env "KQ_GATE_CA" "/etc/gate/ca.crt" }}{{ end }}
  {{- else }}
    {{- $_ := set $secrets "KQ_GATE_CA_SEED" "gateCaSeed" }}
  {{- end }}
{{- end }}
{{- $extra := (get $values $name).extraEnv }}
{{- range $extra }}{{ $_ := unset $env .name }}{{ $_ := unset $secrets .name }}{{ end }}
{{- range $key, $text := $env }}
- name: {{ $key }}
  value: {{ replace "$" "$$" $text | quote }}
{{- end }}
{{- range $key, $field := $secrets }}
- name: {{ $key }}
  valueFrom:
    secretKeyRef:
      name: {{ include "kq.secret" $root | quote }}
      key: {{ $field }}
      optional: {{ has $field (list "metricsToken" "oidcClientSecret") }}
{{- end }}
{{- with $extra }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* A pod's spec, ending inside its one container, for the caller to go on with. */}}
{{- define "kq.pod" -}}
{{- $root := first . }}{{ $name := last . }}{{ $values := $root.Values }}{{ $own := get $values $name -}}
{{- $karmada := has $name (list "web" "worker" "install" "uninstall") -}}
{{- $tls := and (has $name (list "gate" "install")) (include "kq.tlsSecret" $root) -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext: {{ toJson $values.podSecurityContext }}
{{- with $values.image.pullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- range $field, $value := pick $own "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{ $field }}: {{ toJson $value }}
{{- end }}
volumes:
  - {name: tmp, emptyDir: {}}
  {{- if $karmada }}
  - name: karmada
    secret:
      secretName: {{ ternary $values.installerSecret "" (hasSuffix "install" $name) | default (include "kq.secret" $root) | quote }}
      items: [{key: kubeconfig, path: kubeconfig}]
  {{- end }}
  {{- if $tls }}
  - {name: tls, secret: {secretName: {{ quote $tls }}}}
  {{- end }}
  {{- range $own.extraVolumes }}
  - {{ toJson . }}
  {{- end }}
containers:
  - name: {{ $name }}
    image: {{ printf "%s:%s" $values.image.repository ($values.image.tag | default $root.Chart.AppVersion) | quote }}
    imagePullPolicy: {{ $values.image.pullPolicy }}
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
    resources: {{ toJson ($own.resources | default dict) }}
    env:
      {{- include "kq.env" . | trim | nindent 6 }}
    volumeMounts:
      - {name: tmp, mountPath: /tmp}
      {{- if $karmada }}
      - {name: karmada, mountPath: /etc/karmada, readOnly: true}
      {{- end }}
      {{- if $tls }}
      - {name: tls, mountPath: /etc/gate, readOnly: true}
      {{- end }}
      {{- range $own.extraVolumeMounts }}
      - {{ toJson . }}
      {{- end }}
{{- end }}
