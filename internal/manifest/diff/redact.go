package diff

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// inputKeys hold what an engine hands to a chart or an overlay, which may put it in a Secret.
var inputKeys = []string{"values", "helm", "postBuild", "patches", "postRenderers", "kustomize", "generators"}

// spot is where a value stands in an object.
type spot struct {
	key string
	// input is set where a Secret's values may come from, and secret where all is hidden.
	input, secret bool
}

// redact returns a copy of a value with its secrets hidden, however deep, and marked where
// they differ from the earlier value's.
func (s *Sources) redact(at spot, value, earlier any) any {
	switch value := value.(type) {
	case map[string]any:
		if value == nil {
			return value
		}
		was, _ := earlier.(map[string]any)
		copied := make(map[string]any, len(value))
		for key, item := range value {
			copied[key] = s.redact(at.below(value, key), item, was[key])
		}
		// kubectl keeps a copy of the data in an annotation.
		if annotations := child(child(value, "metadata"), "annotations"); annotations != nil && isSecretKind(value["kind"]) {
			child(copied, "metadata")["annotations"] = s.redact(spot{secret: true}, annotations, child(was, "metadata")["annotations"])
		}
		return copied
	case []any:
		items, _ := earlier.([]any)
		oldKeys, keys := itemKeys(items, value)
		was, copied := keyed(oldKeys, items), make([]any, len(value))
		for i, item := range value {
			copied[i] = s.redact(at, item, was[keys[i]])
		}
		return copied
	case nil:
		return nil
	default:
		return s.conceal(at, value, earlier)
	}
}

// below returns the spot of a field of the mapping that stands here.
func (at spot) below(mapping map[string]any, key string) spot {
	next := spot{key, at.input || slices.Contains(inputKeys, key) || key == "data" && mapping["kind"] == "ConfigMap", at.secret}
	if name, ok := mapping["name"].(string); ok && key == "value" {
		next.key = name
	}
	// Any mapping counts, since the key of a Secret's data may be misspelt.
	holdsData := key == "data" || key == "stringData" || key != "metadata" && child(mapping, key) != nil
	if holdsData && isSecretKind(mapping["kind"]) || key == "patch" && isSecretKind(child(mapping, "target")["kind"]) {
		next.secret = true
	}
	return next
}

// conceal hides a scalar, or the secrets in the file or the patch that it holds.
func (s *Sources) conceal(at spot, value, earlier any) any {
	// Elsewhere, a name or an image that a Secret happens to hold is not its secret.
	if !at.input {
		s = &Sources{}
	}
	if at.secret || s.isSecret(at.key, fmt.Sprint(value)) {
		if earlier != nil && !reflect.DeepEqual(value, earlier) {
			return changed
		}
		return hidden
	}
	text, _ := value.(string)
	now := s.within(text)
	if now == nil {
		return value
	}
	was, _ := earlier.(string)
	return string(now.masked(s.read([]byte(was), false)))
}

func isSecretKind(kind any) bool {
	text, _ := kind.(string)
	return strings.EqualFold(text, "Secret")
}
