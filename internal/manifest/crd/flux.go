package crd

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// fluxNeeds has the fields that Flux asks for outside its schemas' lists of required fields.
func fluxNeeds(kind string, object map[string]any) (errs field.ErrorList) {
	at := func(path string) any {
		value, _, _ := unstructured.NestedFieldNoCopy(object, strings.Split(path, ".")...)
		return value
	}
	need := func(paths ...string) {
		for _, path := range paths {
			if at(path) == nil {
				errs = append(errs, field.Required(field.NewPath(path), ""))
			}
		}
	}
	switch {
	case at("spec") == nil:
	case kind == "OCIRepository":
		need("spec.url", "spec.interval")
	case kind != "HelmRelease":
	case at("spec.chart") == nil && at("spec.chartRef") == nil:
		errs = append(errs, field.Required(field.NewPath("spec.chart"), "or else chartRef"))
	case at("spec.chart") != nil && at("spec.chartRef") != nil:
		errs = append(errs, field.Forbidden(field.NewPath("spec.chartRef"), "may not be set beside chart"))
	case at("spec.chart.kind") == "OCIRepository":
		need("spec.chart.spec.url")
	case at("spec.chart.spec") != nil:
		need("spec.chart.spec.chart", "spec.chart.spec.sourceRef")
	}
	return errs
}
