package yamldoc

// Rename gives the value at path another key, which its mapping must not have.
func (f *File) Rename(path Path, key string) (*File, error) {
	if err := f.checkPath(path, key); err != nil {
		return nil, err
	}
	last := len(path) - 1
	old, isKey := path[last].(string)
	holder := f.At(path[:last]).Resolve()
	if !isKey || !holder.Is(Mapping) || holder.indexOf(old) < 0 || holder.Get(key) != nil {
		return nil, f.Errorf(f.nearest(path), "cannot rename %s to %s", describe(path), key)
	}
	want := f.data()
	d := want.at(path[:last])
	d.keys[d.indexOf(old)] = stringDatum(key)
	return f.commit(path, want, []splice{f.setScalar(holder.Children[holder.indexOf(old)], key)})
}

// Unquote writes the string at path without its quotes, so that it is read as a number or a boolean.
func (f *File) Unquote(path Path) (*File, error) {
	if err := f.checkPath(path); err != nil {
		return nil, err
	}
	n := f.At(path)
	if n == nil || n.Kind != Scalar || n.Tag != "" || n.isBlockScalar() || !looksTyped(n.Value) {
		return nil, f.Errorf(f.nearest(path), "%s is not a number or a boolean in quotes", describe(path))
	}
	want := f.data()
	want.at(path).typed = true
	return f.commit(path, want, []splice{f.overwrite(n, n.Value)})
}
