{{- /*
base/ is plain YAML, since sluice-local and sluice-controller apply it too. The
namespace is left out of a release that is kept in it: it has to exist already,
and Helm would refuse to take it over.
*/}}
{{- range $path, $_ := .Files.Glob "base/*.yaml" }}
{{- if or (ne $path "base/namespace.yaml") (ne $.Release.Namespace "sluice-system") }}
---
{{ $.Files.Get $path }}
{{- end }}
{{- end }}
