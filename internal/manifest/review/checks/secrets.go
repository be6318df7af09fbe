package checks

import (
	"encoding/base64"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/review/world"
)

// No message here may hold a value: reports end up in logs and pull requests.
func secretChecks() []Check {
	return []Check{
		{ID: "plaintext-secret", Severity: P0, Run: each(plaintextSecret, "Secret"),
			Why: "Everyone who can read the repository has the value, for good: base64 is not encryption. SOPS, placeholders, public certificates and values that a chart makes up pass. A host, a port, a flag, a user name, an ID, or a whole configuration file with no credential in it, is P3. A sample, such as the word password, is P2.",
			Fix: "Rotate the value. Encrypt the Secret with SOPS or Sealed Secrets, or fetch it with External Secrets."},
		{ID: "secret-in-env", Severity: P1, Run: eachContainer(secretInEnv),
			Why: "A credential written into a pod is in the repository, and shows to whoever may read the workload.",
			Fix: "Rotate it, and use valueFrom.secretKeyRef."},
		{ID: "secret-in-configmap", Severity: P1, Run: each(secretInConfigMap, "ConfigMap"),
			Why: "ConfigMaps are readable by far more people than Secrets, and are seldom encrypted at rest.",
			Fix: "Rotate it, and move it to a Secret."},
	}
}

// mayNameCredential spares most keys the regular expression.
func mayNameCredential(key string) bool {
	end := strings.ToLower(key[max(0, len(key)-3):])
	return end == "ord" || end == "swd" || end == "ret" || end == "ken" || end == "key"
}

func (p *Pass) isCredential(from *world.Object, key, value string) bool {
	if holdsCredential(value) {
		return true
	}
	if value == "" || !mayNameCredential(key) || !secretLooks().name.MatchString(key) || standIn(value) || secretLooks().harmless.MatchString(value) {
		return false
	}
	// TLS_SECRET: web-tls gives the name of a Secret.
	key = strings.ToLower(key)
	return !strings.HasSuffix(key, "secret") || len(p.Named(from, "Secret", from.Namespace, value)) == 0 &&
		!slices.ContainsFunc([]string{"tls", "cert", "pull", "existing", "k8s", "kube"}, func(word string) bool { return strings.Contains(key, word) })
}

func plaintextSecret(p *Pass, secret *world.Object) {
	// A generator's literals and files are judged with their kustomization.
	if secret.Generated {
		return
	}
	for _, section := range []string{"data", "stringData"} {
		for key, field := range secret.Get(section).Entries() {
			value := field.Text()
			if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && section == "data" {
				value = string(decoded)
			}
			found := secrecyOf(key, value)
			if secret.Templated && found == credential && secretLooks().wellKnown.MatchString(value) {
				found = sample
			}
			if !secret.Templated || p.Mentions(secret, field.Text(), value) {
				p.reportUnencrypted(Hit{Field: field, Place: field.Place()}, key, found)
			}
		}
	}
}

func (p *Pass) reportUnencrypted(hit Hit, what string, found secrecy) {
	hit.Check, hit.Severity, hit.Message = p.check, P0, what+" is not encrypted"
	switch found {
	case nothing:
		return
	case configuration:
		hit.Severity, hit.Message = P3, hit.Message+", though it seems to hold only configuration"
	case sample:
		hit.Severity, hit.Message = P2, hit.Message+", and holds a sample that anyone could guess"
	case credential:
	}
	p.record(hit)
}

func secretLiterals(p *Pass, k *world.Kustomization) {
	for _, generator := range k.Get("secretGenerator").Items() {
		for _, literal := range generator.Get("literals").Items() {
			key, value, _ := strings.Cut(literal.Text(), "=")
			p.reportUnencrypted(Hit{Field: literal, Place: literal.Place(), About: key}, ofSecret(key, generator), secrecyOf(key, unquoted(value)))
		}
	}
}

// secretFiles passes over a file that git ignores, which is how such files are meant to be kept.
func secretFiles(p *Pass, k *world.Kustomization) {
	read := func(name string) (file, text string) {
		if file = path.Join(k.Dir, name); name != "" && p.Exists(file) && p.Committed(file) {
			text = p.Text(file)
		}
		return file, text
	}
	for _, generator := range k.Get("secretGenerator").Items() {
		for _, entry := range generator.Get("files").Items() {
			key, name, keyed := strings.Cut(entry.Text(), "=")
			if !keyed {
				key, name = path.Base(key), key
			}
			file, text := read(name)
			p.reportUnencrypted(Hit{Field: entry, Place: world.Place{File: file, Line: 1, Column: 1}, About: key}, ofSecret(key, generator), secrecyOf(key, text))
		}
		for _, entry := range append(generator.Get("envs").Items(), generator.Get("env")) {
			file, text := read(entry.Text())
			if encrypted(text) {
				continue
			}
			for i, line := range strings.Split(strings.TrimPrefix(text, "\uFEFF"), "\n") {
				// SOPS keeps its own data in the file, and that is public.
				// A line that is no assignment may be part of a value, and must not be shown as a key.
				if key, value, _ := strings.Cut(strings.TrimSpace(line), "="); strings.Trim(value, "=") != "" && !strings.HasPrefix(key, "#") && !strings.HasPrefix(key, "sops_") {
					p.reportUnencrypted(Hit{Field: entry, Place: world.Place{File: file, Line: i + 1, Column: 1}, About: key}, ofSecret(key, generator), secrecyOf(key, unquoted(value)))
				}
			}
		}
	}
}

func ofSecret(key string, generator world.Field) string {
	return fmt.Sprintf("%s of the Secret %s", key, name(generator))
}

func unquoted(value string) string { return strings.Trim(value, `"'`) }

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
