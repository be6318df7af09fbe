// Package protocol has what a hook is given and what it may answer.
package protocol

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	strictjson "sigs.k8s.io/json"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

// Run is what tells one run of a hook from every other.
type Run struct {
	Bundle      types.UID
	Environment string
	Attempt     int32
	Index       int
	Step        v1alpha1.Step
}

// ID is the same across restarts, for as long as the step's definition is.
func (r Run) ID() string {
	// Maps print in order, however the inputs were spelt. Bad ones never get here.
	inputs, _ := Inputs(r.Step)
	url := ptr.Deref(r.Step.Webhook, v1alpha1.StepWebhook{}).URL
	sum := sha256.Sum256(fmt.Appendln(nil, r.Bundle, r.Environment, r.Attempt, r.Index, r.Step.Uses, url, inputs))
	return hex.EncodeToString(sum[:16])
}

// Inputs returns a step's with, which is never nil.
func Inputs(step v1alpha1.Step) (map[string]any, error) {
	inputs := map[string]any{}
	if step.With != nil && len(step.With.Raw) > 0 {
		if err := strictjson.UnmarshalCaseSensitivePreserveInts(step.With.Raw, &inputs); err != nil {
			return nil, fmt.Errorf("with: %w", err)
		}
	}
	return inputs, nil
}

// Decode reads inputs into a struct, and refuses those that it has no field for.
func Decode(fields map[string]any, into any) error {
	data, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	unknown, err := strictjson.UnmarshalStrict(data, into)
	return errors.Join(append(unknown, err)...)
}

// Printable drops what a terminal would obey from text that others wrote.
func Printable(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, strings.ToValidUTF8(text, "")))
}
