package change

// Objects returns what the checks before a commit read.
func (c *Change) Objects() (Rendering, error) { return c.renderDraft(c.draft) }
