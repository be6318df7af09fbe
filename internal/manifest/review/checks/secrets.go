package checks

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sluice-cd/sluice/internal/manifest/review/world"
)

// No message here may hold a value: reports end up in logs and pull requests.
func secretChecks() []Check {
	return []Check{
		{ID: "plaintext-secret", Severity: P0, Run: each(plaintextSecret, "Secret"),
			Why: "Everyone who can read the repository has the value, for good: base64 is not encryption. SOPS, placeholders, public certificates and values that a chart makes up pass. A user name, or a whole configuration file with no credential in it, is P3.",
			Fix: "Rotate the value. Encrypt the Secret with SOPS or Sealed Secrets, or fetch it with External Secrets."},
		{ID: "secret-in-env", Severity: P1, Run: eachContainer(secretInEnv),
			Why: "A credential written into a pod is in the repository, and shows to whoever may read the workload.",
			Fix: "Rotate it, and use valueFrom.secretKeyRef."},
		{ID: "secret-in-configmap", Severity: P1, Run: each(secretInConfigMap, "ConfigMap"),
			Why: "ConfigMaps are readable by far more people than Secrets, and are seldom encrypted at rest.",
			Fix: "Rotate it, and move it to a Secret."},
	}
}

type secretPatterns struct{ name, harmless, standIn, material, assignment *regexp.Regexp }

var secretLooks = sync.OnceValue(func() secretPatterns {
	const word = `(password|passwd|secret|token|api[-_]?key|(access|secret|private|encryption|signing)[-_]?key)`
	return secretPatterns{
		name:       regexp.MustCompile(`(?i)` + word + `$`),
		harmless:   regexp.MustCompile(`(?i)^(true|false|yes|no|on|off|none|null|auto|enabled|disabled|required|optional|/[\w./-]*|[~.]/.*|\$\w+|(file|arn):.*|projects/.*)$`),
		standIn:    regexp.MustCompile(`(?i)^(<.*>|\*+|x{3,}|(vault|op|ref\+\w+):.*|replace[-_ ].*|your[-_ ].*|todo|placeholder|__\w+__|%\w+%|(?-i:\$[A-Z_]+|[A-Z_]+_(VAL|VALUE|HERE)))$`),
		material:   regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY-----\s+[A-Za-z0-9+/]{16}|\b(AKIA[0-9A-Z]{16}|gh[pousr]_[A-Za-z0-9]{36}|glpat-[\w-]{20}|xox[bap]-\d[\w-]{10,})\b|://[^\s/:@$]*:[^\s/@${<*]{3,}@`),
		assignment: regexp.MustCompile(`(?i)(` + word + `|auth|credentials|_key|webhook_url|api_url|key-data)"?\s*[:=][ \t]*["']?[^\s"'${<]`),
	}
})

// standIn reports whether a value is encrypted or is to be replaced.
func standIn(value string) bool {
	value = strings.TrimSpace(value)
	return value == "" || placeholder(value) || strings.HasPrefix(value, "ENC[") || secretLooks().standIn.MatchString(value)
}

// holdsCredential looks for a key, a token of a known form, or a password in a URL.
func holdsCredential(value string) bool {
	for _, hint := range []string{"PRIVATE KEY", "AKIA", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "glpat-", "xox", "@"} {
		if strings.Contains(value, hint) {
			return secretLooks().material.MatchString(value)
		}
	}
	return false
}

func (p *Pass) isCredential(from *world.Object, key, value string) bool {
	if holdsCredential(value) {
		return true
	}
	if value == "" || !secretLooks().name.MatchString(key) || standIn(value) || secretLooks().harmless.MatchString(value) {
		return false
	}
	// TLS_SECRET: web-tls gives the name of a Secret.
	key = strings.ToLower(key)
	return !strings.HasSuffix(key, "secret") || len(p.Named(from, "Secret", from.Namespace, value)) == 0 &&
		!slices.ContainsFunc([]string{"tls", "cert", "pull", "existing", "k8s", "kube"}, func(word string) bool { return strings.Contains(key, word) })
}

func plaintextSecret(p *Pass, secret *world.Object) {
	// Literals are judged with their kustomization, and a generator's files are often kept out of git.
	if secret.Generated {
		return
	}
	for _, section := range []string{"data", "stringData"} {
		for key, field := range secret.Get(section).Entries() {
			value := field.Text()
			if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && section == "data" {
				value = string(decoded)
			}
			switch {
			case standIn(value) && !holdsCredential(value), isPublic(key, value), secret.Templated && !p.Mentions(secret, field.Text(), value):
			case isConfiguration(key, value):
				p.reportAs(P3, field, "%s is not encrypted, though it seems to hold only configuration", key)
			default:
				p.Report(field, "%s is not encrypted", key)
			}
		}
	}
}

// isConfiguration recognises what is kept beside credentials, and whole files with none in them.
func isConfiguration(key, value string) bool {
	if holdsCredential(value) || strings.Contains(value, "-----BEGIN") || secretLooks().assignment.MatchString(value) {
		return false
	}
	return slices.Contains([]string{"user", "username", "host", "port", "database", "type", "project", "region"}, strings.ToLower(key)) ||
		strings.Contains(strings.TrimSpace(value), "\n") && strings.ContainsAny(strings.TrimRight(value, "=\r\n"), ":=")
}

func isPublic(key, value string) bool {
	if holdsCredential(value) || strings.Contains(value, "PRIVATE KEY") {
		return false
	}
	return strings.HasPrefix(value, "-----BEGIN CERTIFICATE") || strings.HasPrefix(value, "-----BEGIN PUBLIC KEY") ||
		strings.HasSuffix(key, ".pub") || key == "known_hosts"
}

func secretInEnv(p *Pass, _ *Pod, c world.Field) {
	for _, variable := range c.Get("env").Items() {
		if value := variable.Get("value"); p.isCredential(c.Object, name(variable), value.Text()) {
			p.Report(value, "%s holds a credential in plain text", name(variable))
		}
	}
}

func secretInConfigMap(p *Pass, configMap *world.Object) {
	for key, value := range configMap.Get("data").Entries() {
		if p.isCredential(configMap, key, value.Text()) {
			p.Report(value, "%s holds a credential in plain text", key)
		}
	}
}
