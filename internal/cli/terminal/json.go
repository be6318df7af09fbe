package terminal

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// JSON encodes a view, and also escapes the control characters that JSON allows in a string.
func JSON(view any) ([]byte, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(view); err != nil {
		return nil, err
	}
	var safe bytes.Buffer
	for _, r := range encoded.String() {
		if r != '\n' && IsControl(r) {
			_, _ = fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.Bytes(), nil
}
