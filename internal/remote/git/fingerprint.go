package git

import (
	"hash/maphash"
	"io/fs"
	"path"
)

var fingerprintSeed = maphash.MakeSeed()

// fingerprints is what a Draft has worked out since its last edit. A Pipeline's environments
// ask about much the same paths, and all of them are asked at each promotion.
type fingerprints struct {
	known map[string]uint64
	// folders has the entries of each, by the name that led to it.
	folders map[string][]entry
}

// Fingerprint differs wherever reading a path would: in a file's content, a link's target, or
// the names and kinds in a folder. What is deeper in a folder does not count. It is zero where
// there is nothing, and means nothing to another process.
func (d *Draft) Fingerprint(name string) (uint64, error) {
	if d.prints == nil {
		d.prints = &fingerprints{known: map[string]uint64{}, folders: map[string][]entry{}}
	}
	if known, ok := d.prints.known[name]; ok {
		return known, nil
	}
	fingerprint, err := d.fingerprint(name)
	if err := unreadable(err); err != nil {
		return 0, err
	}
	d.prints.known[name] = fingerprint
	return fingerprint, nil
}

func (d *Draft) fingerprint(name string) (uint64, error) {
	if !fs.ValidPath(name) {
		return 0, fs.ErrInvalid
	}
	found, err := d.lookUp(name)
	if err != nil {
		return 0, err
	}
	var sum maphash.Hash
	sum.SetSeed(fingerprintSeed)
	add := func(text string) {
		_, _ = sum.WriteString(text) // It never fails.
		_ = sum.WriteByte(0)
	}
	if found.mode == modeLink {
		add(found.id)
		if found, err = d.follow(name, found); err != nil {
			return sum.Sum64(), err
		}
	}
	if !found.isDir() {
		add(found.id)
		return sum.Sum64(), nil
	}
	entries, err := d.children(found)
	for _, e := range entries {
		add(e.name)
		if add(e.mode); e.mode == modeSubmodule {
			add(e.id)
		}
	}
	return sum.Sum64(), err
}

// lookUp returns what is at a valid path, which may be a link.
func (d *Draft) lookUp(name string) (entry, error) {
	if name == "." {
		return d.top()
	}
	dir := path.Dir(name)
	entries, listed := d.prints.folders[dir]
	if !listed {
		folder, err := d.lookUp(dir)
		if err == nil {
			folder, err = d.follow(dir, folder)
		}
		if err == nil {
			entries, err = d.children(folder)
		}
		if err != nil {
			return entry{}, err
		}
		d.prints.folders[dir] = entries
	}
	i, found := search(entries, path.Base(name))
	if !found {
		return entry{}, fs.ErrNotExist
	}
	return entries[i], nil
}

// follow returns what the entry at a path leads to.
func (d *Draft) follow(name string, e entry) (entry, error) {
	if e.mode != modeLink {
		return e, nil
	}
	n, err := d.find(name, true)
	if err != nil {
		return entry{}, err
	}
	return n.entry, nil
}
