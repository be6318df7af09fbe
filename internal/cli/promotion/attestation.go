package promotion

import (
	"encoding/json"
	"errors"

	"sigs.k8s.io/yaml"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/source"
)

// readAttestation reads an in-toto statement, in JSON or YAML.
func readAttestation(path string) (v1alpha1.Attestation, error) {
	text, err := source.Read(path)
	if err != nil {
		return v1alpha1.Attestation{}, err
	}
	statement := struct {
		PredicateType string          `json:"predicateType"`
		Predicate     json.RawMessage `json:"predicate"`
	}{Predicate: json.RawMessage("{}")}
	if err = yaml.Unmarshal(text, &statement); err == nil && statement.PredicateType == "" {
		err = errors.New("the statement has no predicateType")
	}
	if err != nil {
		return v1alpha1.Attestation{}, &source.Error{Path: path, Err: err}
	}
	return v1alpha1.Attestation{PredicateType: statement.PredicateType, Predicate: string(statement.Predicate)}, nil
}
