package format

import "github.com/sluice-cd/sluice/internal/manifest/yamldoc"

// verify parses a printed document, and returns an error unless it holds just
// what the source does, less the excluded fields.
func verify(file *yamldoc.File, root *yamldoc.Node, plan *plan, printed string) error {
	c := comparison{plan: plan, anchored: map[*yamldoc.Node]*yamldoc.Node{}}
	differs := root
	if result, err := file.WithText(printed); err == nil && len(result.Documents) == 1 {
		c.result = result
		differs = c.difference(root, result.Documents[0].Root)
	}
	switch {
	case differs == nil:
		return nil
	case len(plan.options[root].ExcludeFields) > 0:
		return file.Errorf(differs.Start, "formatting would change the data, so the file is left as it is; does an alias refer to an excluded field?")
	}
	return file.Errorf(differs.Start, "formatting would change the data, so the file is left as it is")
}

// comparison walks two trees in step. It expands no alias, and is stricter
// than equal data: styles, tags and anchors must match too.
type comparison struct {
	plan     *plan
	result   *yamldoc.File
	anchored map[*yamldoc.Node]*yamldoc.Node // from the source to the result
}

// difference returns the first node of the source that the result does not match.
func (c comparison) difference(source, result *yamldoc.Node) *yamldoc.Node {
	source, c.plan = c.plan.unfold(source)
	result = c.result.Unfold(result)
	entries, changed := c.plan.entriesOf(source)
	count := len(source.Children)
	if changed {
		count = 2 * len(entries)
	}
	if source.Kind != result.Kind || source.Value != result.Value || source.Tag != result.Tag || source.Anchor != result.Anchor ||
		count != len(result.Children) || source.Style != result.Style && (!changed || count > 0) ||
		source.Kind == yamldoc.Alias && c.anchored[source.Target] != result.Target {
		return source
	}
	if source.Anchor != "" {
		c.anchored[source] = result
	}
	for i, child := range result.Children {
		if changed {
			i = 2*entries[i/2] + i%2
		}
		if differs := c.difference(source.Children[i], child); differs != nil {
			return differs
		}
	}
	return nil
}
