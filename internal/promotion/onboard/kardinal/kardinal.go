// Package kardinal turns kardinal-promoter's manifests into Sluice's.
//
// What it returns fits Sluice's schemas. Whatever had to be changed or left out
// for that, or will behave in another way, gets a warning.
package kardinal

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/crd"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
	"github.com/sluice-cd/sluice/internal/promotion/onboard/schema"
)

const group = "kardinal.io"

// converters holds the kinds that carry over. One returns false to leave the object out.
var converters = map[string]func(*conversion) bool{
	"Pipeline":         (*conversion).pipeline,
	"PolicyGate":       (*conversion).gate,
	"Bundle":           (*conversion).bundle,
	"NotificationHook": (*conversion).hook,
	"Subscription":     (*conversion).subscription,
	"RollbackPolicy":   (*conversion).rollbackPolicy,
	"MetricCheck":      (*conversion).metricCheck,
	"ChangeWindow":     nil,
	"ScheduleClock":    nil,
}

// conversion is one object on its way.
type conversion struct {
	source *schema.Document
	// meta and spec are the result's.
	meta, spec fields
	warnings   []schema.Note
}

// Convert returns the objects that carry over, in the order given, and the warnings.
func Convert(ctx context.Context, documents []*schema.Document) (objects []map[string]any, warnings []schema.Note, err error) {
	kinds, err := schema.Load()
	if err != nil {
		return nil, nil, err
	}
	for _, document := range documents {
		c := &conversion{source: document}
		if object := c.convert(ctx, kinds); object != nil {
			objects = append(objects, object)
		}
		warnings = append(warnings, c.warnings...)
	}
	labelWatchedPipelines(objects)
	return objects, warnings, ctx.Err()
}

func (c *conversion) warn(field, format string, args ...any) {
	subject := strings.TrimSpace(c.source.Kind + " " + c.source.Root.At("metadata", "name").Text())
	c.warnings = append(c.warnings, c.source.Note(field, "%s: %s", subject, fmt.Sprintf(format, args...)))
}

// skip warns that the whole object is left out, and returns false.
func (c *conversion) skip(field, format string, args ...any) bool {
	c.warn(field, "left out: "+format, args...)
	return false
}

func (c *conversion) convert(ctx context.Context, kinds schema.Set) map[string]any {
	source := fields(c.source.Object)
	kind := kinds[metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: c.source.Kind}]
	converter, known := converters[c.source.Kind]
	switch {
	case !strings.HasPrefix(c.source.APIVersion, group+"/"):
		c.skip("apiVersion", "it is neither kardinal-promoter's nor Kargo's; apply it as it is")
	case !known || kind == nil:
		c.skip("kind", "this kind does not carry over")
	case source.in("metadata")["ownerReferences"] != nil && c.source.Kind != "Pipeline":
		c.skip("metadata.ownerReferences", "a controller made it")
	default:
		c.meta, c.spec = metadataOf(source.in("metadata"), kind.Namespaced), source.ensure("spec")
		object := map[string]any{"apiVersion": v1alpha1.GroupVersion.String(), "kind": c.source.Kind, "metadata": map[string]any(c.meta), "spec": map[string]any(c.spec)}
		if (converter == nil || converter(c)) && c.fit(ctx, kind, object) {
			c.meta.dropEmpty("labels", "annotations")
			return object
		}
	}
	return nil
}

// metadataOf keeps what a person writes, and drops what a cluster adds.
func metadataOf(source fields, namespaced bool) fields {
	meta := fields{}
	for _, key := range []string{"name", "generateName", "namespace", "labels", "annotations"} {
		if value, ok := source[key]; ok && (namespaced || key != "namespace") {
			meta[key] = value
		}
	}
	delete(meta.in("annotations"), "kubectl.kubernetes.io/last-applied-configuration")
	return meta
}

// essential are the fields without which an object would do something else, not just less.
var essential = []string{"spec", "metadata", "name", "namespace", "path", "branch", "dependsOn", "wave", "appliesTo", "intent",
	"targetEnvironment", "skipEnvironments", "steps", "paused", "environment", "schedule", "allowedDays", "allowedHours", "timezone", "tagFilter", "semver", "pathGlob"}

// fit removes the fields that the schema refuses, and reports whether an object is left.
func (c *conversion) fit(ctx context.Context, kind *crd.Kind, object map[string]any) bool {
	for _, field := range kind.Prune(object) {
		c.warn(field, "%s has no counterpart, and is left out", field)
	}
	for {
		_, faults := kind.Check(ctx, object)
		if len(faults) == 0 {
			return true
		}
		if !remove(object, faults[0].Field) {
			return c.skip(faults[0].Field, "%s", faults[0])
		}
		c.warn(faults[0].Field, "%s; the field is left out", faults[0])
	}
}

// remove deletes a field that is present and can be done without.
func remove(object any, field string) bool {
	path, err := yamldoc.ParsePath(field)
	if err != nil || strings.HasPrefix(field, "spec.appliesTo") || field == "spec.provider" {
		return false
	}
	for _, step := range path[:len(path)-1] {
		items, _ := object.([]any)
		if i, ok := step.(int); ok && i < len(items) {
			object = items[i]
		} else {
			object = fieldsOf(object)[fmt.Sprint(step)]
		}
	}
	key, _ := path[len(path)-1].(string)
	if _, present := fieldsOf(object)[key]; !present || slices.Contains(essential, key) {
		return false
	}
	delete(fieldsOf(object), key)
	return true
}
