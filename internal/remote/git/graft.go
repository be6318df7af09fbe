package git

// Over returns a view that has v's files and folders at some paths, and another's
// everywhere else. A path that v lacks is missing from it. It keeps v's Commit, which
// must have the other's in its history.
func (v *View) Over(other *View, names ...string) (*View, error) {
	top, err := other.top()
	if err != nil {
		return nil, err
	}
	mixed := v.Draft()
	mixed.root = top.id
	for _, name := range names {
		// A link is taken together with what it leads to.
		for _, follow := range []bool{false, true} {
			source, err := v.walk(name, follow)
			if err != nil {
				return nil, pathError("open", name, err)
			} else if len(source) == 1 {
				return v, nil
			}
			target, err := mixed.walk(source.path(), false)
			if err == nil {
				err = mixed.replace(target, source.last())
			}
			if err != nil {
				return nil, pathError("open", name, err)
			}
		}
	}
	return &View{Commit: v.Commit, Branch: v.Branch, Cached: v.Cached, snapshot: mixed.snapshot}, nil
}
