package gitops

import "encoding/json"

// As reads a value of JSON types as a T. A field of another type stays empty, since
// the manifests are another program's to judge.
func As[T any](value any) (typed T) {
	if data, err := json.Marshal(value); err == nil {
		_ = json.Unmarshal(data, &typed)
	}
	return typed
}

// Merge returns values laid over each other as Helm does it. It changes none of them.
func Merge(layers ...map[string]any) map[string]any {
	merged := map[string]any{}
	for _, layer := range layers {
		for key, value := range layer {
			if over, ok := value.(map[string]any); ok {
				under, _ := merged[key].(map[string]any)
				value = Merge(under, over)
			}
			merged[key] = value
		}
	}
	return merged
}

// MapStrings returns a copy of a value of JSON types, with each string in it replaced. Keys stay.
func MapStrings(value any, replace func(string) string) any {
	switch value := value.(type) {
	case map[string]any:
		copied := map[string]any{}
		for key, field := range value {
			copied[key] = MapStrings(field, replace)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = MapStrings(item, replace)
		}
		return copied
	case string:
		return replace(value)
	}
	return value
}
