package render

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const schemaFile = "values.schema.json"

// validateValues holds values against the schemas of a chart and its subcharts.
func validateValues(chart *helmchart.Chart, dir string, values map[string]any) error {
	if chart.Schema != nil {
		file := path.Join(dir, schemaFile)
		schemas := &chartSchemas{chart: chart}
		compiler := jsonschema.NewCompiler()
		compiler.UseLoader(schemas)
		schema, err := compiler.Compile("file:///" + schemaFile)
		if schemas.remote != "" {
			return Remote(file, schemas.remote)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		if err := schema.Validate(values); err != nil {
			misfit := fmt.Errorf("%s: the values do not fit: %s", file, violations(err))
			if onlyMissing(err, values) {
				return classed{misfit, ErrValuesMissing}
			}
			return misfit
		}
	}
	for _, subchart := range chart.Dependencies() {
		if own, ok := values[subchart.Name()].(map[string]any); ok {
			if err := validateValues(subchart, path.Join(dir, "charts", subchart.Name()), own); err != nil {
				return err
			}
		}
	}
	return nil
}

// violations sorts what the validator finds in map order, so that the message is stable.
func violations(err error) string {
	invalid, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok || len(invalid.Causes) == 0 {
		return err.Error()
	}
	found := make([]string, len(invalid.Causes))
	for i, cause := range invalid.Causes {
		found[i] = violations(cause)
	}
	slices.Sort(found)
	return strings.Join(found, "; ")
}

// onlyMissing reports whether every violation is of a value that has yet to be given.
func onlyMissing(err error, values map[string]any) bool {
	invalid, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return false
	}
	if len(invalid.Causes) > 0 {
		return !slices.ContainsFunc(invalid.Causes, func(cause *jsonschema.ValidationError) bool { return !onlyMissing(cause, values) })
	}
	_, required := invalid.ErrorKind.(*kind.Required)
	value, found, _ := unstructured.NestedFieldNoCopy(values, invalid.InstanceLocation...)
	list, isList := value.([]any)
	return required || found && (value == nil || value == "" || isList && len(list) == 0)
}

// chartSchemas resolves a $ref among the chart's own files.
type chartSchemas struct {
	chart  *helmchart.Chart
	remote string
}

func (c *chartSchemas) Load(address string) (any, error) {
	// Helm lets anything pass for a URN, having nowhere to look it up.
	if strings.HasPrefix(address, "urn:") {
		return true, nil
	}
	name, isLocal := strings.CutPrefix(address, "file:///")
	if !isLocal {
		c.remote = address
		return nil, errors.New("the schema is remote")
	}
	for _, file := range c.chart.Raw {
		if file.Name == name {
			return jsonschema.UnmarshalJSON(bytes.NewReader(file.Data))
		}
	}
	return nil, errors.New("the chart has no such file")
}
