package diff

import (
	"cmp"
	"encoding/base64"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/sluice-cd/sluice/internal/manifest/token"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// minPart is how long a value must be to be known as a part of a Secret's, such as the password in a URL.
const minPart = 6

var (
	secretKey = regexp.MustCompile(`(?i)(password|passwd|passphrase|secret|token|(api|access|private|secret)[-_]?key|(^|[-_.])(pass|pwd?))$`)
	// credential is a private key, or one line with a password in an address.
	credential     = regexp.MustCompile(`PRIVATE KEY-----|^.*://[^\s/:@]*:[^\s/@$]+@.*$`)
	mentionsSecret = regexp.MustCompile(`kind"?\s*:\s*["']?Secret\b`)
	// assignment splits a line of text into a key, if it has one, and a value.
	assignment = regexp.MustCompile(`(?m)^[ \t]*(?:(?:- +|export +)?["']?([\w.-]+)["']?[ \t]*(?:=|: )[ \t]*)?([^\s=].*?)[ \t\r]*$`)
)

// Sources shows changes to a repository's files and objects, without what goes into Secrets.
type Sources struct {
	trees []fs.FS
	// values are those of the rendered Secrets.
	values []string
}

// NewSources takes the repository before and after a change, and whatever of both could be rendered.
// Only [Sources.File] reads the repository.
func NewSources(before, after fs.FS, rendered []*unstructured.Unstructured) *Sources {
	s := &Sources{trees: []fs.FS{before, after}}
	for _, object := range rendered {
		if object.GetKind() != "Secret" {
			continue
		}
		for _, value := range child(object.Object, "stringData") {
			text, _ := value.(string)
			s.values = append(s.values, text)
		}
		for _, value := range child(object.Object, "data") {
			text, _ := value.(string)
			decoded, _ := base64.StdEncoding.DecodeString(text) // What is not base64 is known as it stands.
			s.values = append(s.values, text, string(decoded))
		}
	}
	return s
}

// File returns a unified diff of one file, or "" if it is unchanged.
func (s *Sources) File(name string, before, after []byte) string {
	generates := slices.ContainsFunc(s.trees, func(tree fs.FS) bool { return generatesSecret(tree, name) })
	was, is := s.read(before, generates), s.read(after, generates)
	return unified(name, was.masked(was), is.masked(was))
}

// generatesSecret reports whether a secretGenerator in the file's folder, or above it, reads the file.
func generatesSecret(tree fs.FS, name string) bool {
	for dir := path.Dir(name); ; dir = path.Dir(dir) {
		for _, base := range konfig.RecognizedKustomizationFileNames() {
			data, _ := fs.ReadFile(tree, path.Join(dir, base)) // One that is absent generates nothing.
			file, err := yamldoc.Parse(data)
			if err != nil {
				continue
			}
			for _, generator := range file.At(yamldoc.Path{0, "secretGenerator"}).Items() {
				for _, entry := range slices.Concat(generator.Get("files").Items(), generator.Get("envs").Items(), []*yamldoc.Node{generator.Get("env")}) {
					if source := entry.Text(); path.Join(dir, source[strings.Index(source, "=")+1:]) == name {
						return true
					}
				}
			}
		}
		if dir == "." {
			return false
		}
	}
}

// marked is a text, and the parts of it to hide.
type marked struct {
	*Sources
	text  string
	spans [][2]int
}

func (s *Sources) read(data []byte, whole bool) *marked {
	m := &marked{Sources: s, text: string(data)}
	if file, err := yamldoc.Decode(data); err == nil {
		m.text = file.Text
	}
	if whole && m.text != "" {
		m.spans = [][2]int{{0, len(strings.TrimRight(m.text, "\r\n"))}}
	} else {
		m.markText(0, len(m.text))
	}
	return m
}

// within reads a scalar as the file, patch or setting that it may be. It returns nil if that has nothing to hide.
func (s *Sources) within(scalar string) *marked {
	if strings.ContainsAny(scalar, ":=\n") {
		if m := s.read([]byte(scalar), false); len(m.spans) > 0 {
			return m
		}
	}
	return nil
}

// markText reads a part of the text as YAML, or else line by line.
func (m *marked) markText(start, end int) {
	text := m.text[start:end]
	file, err := yamldoc.Parse([]byte(text))
	if err == nil && !slices.ContainsFunc(file.Documents, func(d yamldoc.Document) bool { return d.Root.Text() != "" }) {
		for _, document := range file.Documents {
			m.markNode(start, "", document.Root, false)
		}
		return
	}
	// In a template, nothing tells where the Secret's data ends.
	all := mentionsSecret.MatchString(text)
	for _, at := range assignment.FindAllStringSubmatchIndex(text, -1) {
		key := text[max(at[2], 0):max(at[3], 0)]
		if all || m.isSecret(key, strings.Trim(text[at[4]:at[5]], `"',`)) || m.isSecret("", text[at[0]:at[1]]) {
			m.spans = append(m.spans, [2]int{start + at[4], start + at[5]})
		}
	}
}

// markNode marks the scalars below a node that was parsed at an offset: all of them if secret is set.
func (m *marked) markNode(offset int, key string, node *yamldoc.Node, secret bool) {
	switch node = node.Resolve(); {
	case node.Is(yamldoc.Sequence):
		for _, item := range node.Items() {
			m.markNode(offset, key, item, secret)
		}
	case node.Is(yamldoc.Mapping):
		for name, value := range node.Entries() {
			below := name.Text()
			if below == "value" {
				below = cmp.Or(node.Get("name").Text(), below)
			}
			m.markNode(offset, below, value, secret || holdsSecret(key, node, name.Text()))
		}
	case node.Text() == "":
	case !secret && (node.Style == yamldoc.Literal || node.Style == yamldoc.Folded) && !m.isSecret(key, node.Text()):
		header, _ := yamldoc.CutLine(m.text[offset+node.Content : offset+node.End])
		m.markText(offset+node.Content+len(header), offset+node.End)
	case secret || m.isSecret(key, node.Text()) || mentionsSecret.MatchString(node.Text()) || m.within(node.Text()) != nil:
		m.spans = append(m.spans, [2]int{offset + node.Content, offset + node.End})
	}
}

// holdsSecret reports whether a field of a mapping, which stands under a key, holds a Secret's values.
func holdsSecret(key string, mapping *yamldoc.Node, field string) bool {
	is := func(object *yamldoc.Node) bool { return isSecretKind(object.Get("kind").Text()) }
	switch field {
	case "data", "stringData":
		return is(mapping)
	case "annotations":
		return key == "metadata" && is(mapping.Parent)
	case "literals":
		return key == "secretGenerator" || mapping.Get("kind").Text() == "SecretGenerator"
	case "patch":
		return is(mapping.Get("target"))
	}
	return false
}

// isSecret goes by the key too, for a chart's values where the chart cannot be rendered.
func (s *Sources) isSecret(key, value string) bool {
	value = strings.TrimSpace(value)
	// existingSecret has a name, and automountServiceAccountToken a flag.
	named := secretKey.MatchString(key) && !strings.HasPrefix(key, "existing")
	// Of several lines, only those with a credential are hidden.
	evident := credential.MatchString(value) || !strings.Contains(value, "\n") && token.In(value)
	return value != "" && value != "true" && value != "false" && (named || evident || slices.ContainsFunc(s.values, func(known string) bool {
		return strings.TrimSpace(known) == value || len(value) >= minPart && strings.Contains(known, value)
	}))
}

// masked returns the text with its spans hidden, and marked where the earlier text had no such span.
func (m *marked) masked(earlier *marked) []byte {
	known := map[string]bool{}
	for _, span := range earlier.spans {
		known[earlier.text[span[0]:span[1]]] = true
	}
	var out []byte
	done := 0
	// An alias marks its anchor's span once more.
	for _, span := range slices.SortedFunc(slices.Values(m.spans), func(a, b [2]int) int { return cmp.Or(a[0]-b[0], b[1]-a[1]) }) {
		if span[0] < done {
			continue
		}
		mask := changed
		if earlier.text == "" || known[m.text[span[0]:span[1]]] {
			mask = hidden
		}
		out, done = append(append(out, m.text[done:span[0]]...), mask...), span[1]
	}
	return append(out, m.text[done:]...)
}
