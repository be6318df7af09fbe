package checks

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/sluice-cd/sluice/internal/manifest/token"
)

// secrecy is what a value that is kept as a secret gives away.
type secrecy int

const (
	// nothing is given away by what is encrypted, public or to be replaced.
	nothing secrecy = iota
	// configuration is what is kept beside credentials: hosts, ports, flags, user names and IDs.
	configuration
	// sample is a value such as "password", or a chart's default such as "guest". It is weak, and no leak.
	sample
	credential
)

type secretPatterns struct{ name, harmless, standIn, sample, wellKnown, material, assignment, setting, address *regexp.Regexp }

var secretLooks = sync.OnceValue(func() secretPatterns {
	const word = `(password|passwd|secret|token|api[-_]?key|(access|secret|private|encryption|signing)[-_]?key)`
	return secretPatterns{
		name:     regexp.MustCompile(`(?i)` + word + `$`),
		harmless: regexp.MustCompile(`(?i)^(true|false|yes|no|on|off|none|null|auto|enabled|disabled|required|optional|/[\w./-]*|[~.]/.*|\$\w+|(file|arn):.*|projects/.*)$`),
		standIn: regexp.MustCompile(`(?i)^(<.*>|\*+|\.{3}|x{3,}[-x]*|(vault|op|ref\+\w+):.*|(replace|your|insert|enter|put|dummy|fake|example|placeholder|sample)[-_ ].*|.*[-_ ](here|placeholder)|` +
			`(please[-_ ]?)?(change|replace|fill|set|fix|update|override)[-_ ]?(me|it|this|in)([-_ ].*|!)?|to[-_ ]?be[-_ ].*|not[-_ ]?(set|used|a[-_ ].*)|` +
			`todo|tbd|n/a|placeholder|redacted|dummy|example|unset|unused|__\w+__|%\w+%|@\w+@|#\{.*\}#?|\[[a-z_ -]+\]|(?-i:\$[A-Z_][A-Z0-9_]*|[A-Z_]+_(VAL|VALUE)))$`),
		sample:     regexp.MustCompile(`(?i)^(my|some|your|the|test|example|dummy|fake|sample|default)?[-_]?(api[-_]?)?(pass(word|wd)?|secret|token|key)$|^(?-i:[yY]our|[sS]ome|[mM]y)[a-z]*(pas+w+or?d|secret|token|key)$`),
		wellKnown:  regexp.MustCompile(`(?i)^(guest|admin|root|user|test|default|postgres|mysql|redis|[a-z]+-operator)$`),
		material:   regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY-----(?:\s|\\n)+[A-Za-z0-9+/]{16}|://[^\s/:@$]*:([^\s/@${<*]{3,})@`),
		assignment: regexp.MustCompile(`(?i)(?:` + word + `|pass|pwd|auth|credentials|[_a-z]key|(?P<url>webhook_url|api_url)|key-data)"?[ \t]*[:=][ \t]*["']?(?P<value>[^\s"',;]+)`),
		setting:    regexp.MustCompile(`(?i)^(true|false|yes|no|on|off|enabled?|disabled?|\d{1,5}|(\d+(ms|s|m|h|d|[KMG]i))+|\{\}|\[\]|localhost|[\w.-]+:\d{2,5}|\d+(\.\d+){3}(/\d+)?|[\w.-]+\.svc(\.[a-z.]+)?)$`),
		address:    regexp.MustCompile(`(?i)^[a-z][a-z0-9+:.-]*://([^/?#\s]*)(\S*)$`),
	}
})

// The last word of a key, or the last before a word for an encoding, says what it holds.
var (
	credentialWords = strings.Fields(`password passwords passwd pass pwd pw passphrase secret secrets token tokens key keys apikey secretkey accesskey
		credential credentials creds auth pin salt seed cookie pat sas signature htpasswd license licence`)
	configurationWords = strings.Fields(`host hosts hostname server servers addr address endpoint endpoints url urls uri domain port ports protocol scheme broker brokers
		user username login email account owner from sender id ids clientid tenantid arn name names database db dbname schema table index topic queue bucket container
		type kind driver provider engine mode level format method version class env environment cloud project org organization tenant realm cluster namespace namespaces
		region zone location path dir folder file prefix repo repository registry branch channel role group groups scope scopes issuer audience
		enabled enable disabled insecure debug ssl sslmode tls timeout interval period ttl size count limit timezone tz locale proxy`)
)

// standIn reports whether a value is encrypted or is to be replaced.
func standIn(value string) bool {
	value = strings.TrimSpace(value)
	return value == "" || placeholder(value) || encrypted(value) || secretLooks().standIn.MatchString(value)
}

// encrypted recognises the output of SOPS, age, PGP, git-crypt, strongbox and Ansible Vault.
func encrypted(value string) bool {
	return slices.ContainsFunc([]string{"ENC[", "age-encryption.org/", "-----BEGIN AGE ENCRYPTED", "-----BEGIN PGP MESSAGE", "\x00GITCRYPT", "GITCRYPT", "# STRONGBOX ENCRYPTED", "$ANSIBLE_VAULT"},
		func(mark string) bool { return strings.HasPrefix(value, mark) })
}

// holdsCredential looks for a key, a token of a known form, or a password in a URL.
func holdsCredential(value string) bool {
	hinted := strings.Contains(value, "PRIVATE KEY") || strings.Contains(value, "@") && strings.Contains(value, "://")
	return token.In(value) || hinted && slices.ContainsFunc(secretLooks().material.FindAllStringSubmatch(value, -1), func(found []string) bool {
		inURL := found[1]
		return inURL == "" || !standIn(inURL)
	})
}

// assigned looks in a file or a connection string for settings such as password=x, and returns the worst.
func assigned(text string) (worst secrecy) {
	looks := secretLooks()
	for _, found := range looks.assignment.FindAllStringSubmatch(text, -1) {
		switch value := found[looks.assignment.SubexpIndex("value")]; {
		case strings.ContainsAny(value[:1], "${<["), standIn(value), looks.harmless.MatchString(value):
		case found[looks.assignment.SubexpIndex("url")] != "" && secrecyOf("url", value) == configuration:
		case looks.sample.MatchString(value):
			worst = sample
		default:
			return credential
		}
	}
	return worst
}

// secrecyOf judges one entry of a Secret. What it cannot tell is a credential, since someone put it there.
func secrecyOf(key, value string) secrecy {
	trimmed := strings.TrimSpace(value)
	document := strings.Contains(trimmed, "\n") && strings.ContainsAny(strings.TrimRight(trimmed, "="), ":=") || strings.HasPrefix(trimmed, `{"`)
	switch {
	case holdsCredential(value):
		return credential
	case encrypted(trimmed), isPublic(key, trimmed), !document && standIn(value):
		return nothing
	case strings.Contains(value, "-----BEGIN"):
		return credential
	case assigned(value) != nothing:
		return assigned(value)
	case document && (placeholder(value) || strings.Contains(value, "ENC[")):
		return nothing
	}
	word := lastWord(key)
	named := slices.Contains(credentialWords, word) || secretLooks().name.MatchString(key)
	if address := secretLooks().address.FindStringSubmatch(trimmed); address != nil {
		// The address of a webhook or of Sentry is its own password.
		user, _, _ := strings.Cut(address[1], "@")
		if named || user != address[1] && hasRandomPart(user) || hasRandomPart(address[2]) && !isIdentityProvider(address[1]) {
			return credential
		}
		return configuration
	}
	switch {
	case strings.EqualFold(trimmed, "true"), strings.EqualFold(trimmed, "false"):
	case document && !strings.Contains(value, ":$") && !strings.Contains(value, ":{SHA}") && (!named || word == "auth"):
	case !named && (slices.Contains(configurationWords, word) || secretLooks().setting.MatchString(trimmed)):
	case secretLooks().sample.MatchString(trimmed):
		return sample
	default:
		return credential
	}
	return configuration
}

// isIdentityProvider recognises a host whose paths hold a tenant's ID, which is public.
func isIdentityProvider(host string) bool {
	return strings.HasPrefix(host, "login.") || strings.HasPrefix(host, "sts.") || strings.HasPrefix(host, "oidc.")
}

// hasRandomPart looks for a long run of letters and digits that is no word and no number.
func hasRandomPart(text string) bool {
	const long = 12
	parts := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return slices.ContainsFunc(parts, func(part string) bool {
		capitals := 0
		for _, r := range part {
			if unicode.IsUpper(r) {
				capitals++
			}
		}
		return len(part) >= long && (strings.ContainsFunc(part, unicode.IsDigit) && strings.ContainsFunc(part, unicode.IsLetter) || capitals > len(part)/3)
	})
}

// lastWord returns the last word of DB_HOST, db-host, dbHost, db.host.txt or DB_HOST_2, in lower case.
func lastWord(key string) string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range key {
		if !unicode.IsLetter(r) || unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		if previous = r; unicode.IsLetter(r) {
			spaced.WriteRune(unicode.ToLower(r))
		}
	}
	for _, word := range slices.Backward(strings.Fields(spaced.String())) {
		// PostgreSQL's variables, such as PGHOST, have no separator.
		if word = strings.TrimPrefix(word, "pg"); word != "txt" && word != "b" && word != "base" {
			return word
		}
	}
	return ""
}

func isPublic(key, value string) bool {
	return !strings.Contains(value, "PRIVATE KEY") && (strings.HasSuffix(key, ".pub") || strings.HasSuffix(key, "known_hosts") ||
		slices.ContainsFunc([]string{"-----BEGIN CERTIFICATE", "-----BEGIN PUBLIC KEY", "-----BEGIN PGP PUBLIC KEY", "ssh-rsa ", "ssh-ed25519 "},
			func(mark string) bool { return strings.HasPrefix(value, mark) }))
}
