package gate

import (
	"encoding/json"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

const attestationsName = "attestations"

// ReadsAttestations reports whether a rule may read the attestations of an image.
func ReadsAttestations(rule v1alpha1.GateRule) bool {
	p, err := compiled(rule)
	return err == nil && p.attestationsAt != 0
}

// findAttestations returns the ID of a node that names them, or 0. An image is mostly reached
// through a loop's variable, so this goes by the name alone.
func findAttestations(tree *ast.AST) int64 {
	for _, node := range ast.MatchDescendants(ast.NavigateAST(tree), ast.AllMatcher()) {
		if node.AsSelect().FieldName() == attestationsName && node.Children()[0].Type().TypeName() == typePrefix+"images" {
			return node.ID()
		}
		if args := node.AsCall().Args(); len(args) == 2 && args[1].AsLiteral() == types.String(attestationsName) &&
			node.Children()[0].Type().TypeName() == typePrefix+"images" {
			return node.ID()
		}
	}
	return 0
}

func attestations(verified []v1alpha1.Attestation) []any {
	items := make([]any, len(verified))
	for i, a := range verified {
		var predicate any
		if json.Unmarshal([]byte(a.Predicate), &predicate) != nil || predicate == nil {
			predicate = lacking(faulty, "the attestation of type %s is larger than a gate can read", a.PredicateType).value()
		}
		items[i] = record{"predicateType": a.PredicateType, "predicate": predicate}
	}
	return items
}
