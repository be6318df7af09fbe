// Package setchart suggests edits that give a pin another version of its chart. Each
// changes no other byte. Only a rendering can tell which of them works.
package setchart

import (
	"fmt"
	"io/fs"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/chart"
	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// Edit is the new content of one file.
type Edit struct {
	File string
	Data []byte
}

// Edits yields the edits to an environment's own files that may move a pin, the least
// intrusive first. Overlay is its kustomization, or "".
func Edits(files fs.FS, own []string, overlay string, pin chart.Pin, version string) iter.Seq[Edit] {
	t := target{pin, pin.Spell(version)}
	ways := []way{t.inDocuments(true), t.inText, t.inDocuments(false)}
	if pin.File != "" {
		own, overlay = slices.DeleteFunc(slices.Clone(own), func(name string) bool { return name != pin.File }), ""
		ways = []way{t.inList}
	}
	return func(yield func(Edit) bool) {
		try := func(edits way, name string) bool {
			data, err := fs.ReadFile(files, name)
			if err != nil {
				return true
			}
			// What is not YAML, such as a template, holds no pin.
			if file, err := yamldoc.Parse(data); err == nil {
				for _, edited := range edits(file) {
					if edited.Text != file.Text && !yield(Edit{name, edited.Bytes()}) {
						return false
					}
				}
			}
			return true
		}
		for _, edits := range ways {
			for _, name := range own {
				if !try(edits, name) {
					return
				}
			}
		}
		if overlay != "" {
			try(t.byPatch, overlay)
		}
	}
}

// way returns other versions of a file.
type way func(*yamldoc.File) []*yamldoc.File

// target is a pin, and the text that it is to hold.
type target struct {
	chart.Pin
	text string
}

// ifDone drops an edit that the file's shape does not allow.
func ifDone(file *yamldoc.File, err error) []*yamldoc.File {
	if err != nil {
		return nil
	}
	return []*yamldoc.File{file}
}

func (t target) inList(file *yamldoc.File) []*yamldoc.File {
	return ifDone(file.Set(yamldoc.Change{Path: yamldoc.Path{0}.Join(t.Path...), Value: t.text}))
}

// inDocuments edits the objects and patches of the holder's kind that have a version, or those
// that lack one. An overlay may rename an object, and a patch with a target may have any name.
func (t target) inDocuments(versioned bool) way {
	return func(file *yamldoc.File) []*yamldoc.File {
		var named, others []*yamldoc.File
		for i, document := range file.Documents {
			if document.Root.Get("kind").Text() != t.Holder.Kind || (document.Root.At(t.Path...) != nil) != versioned {
				continue
			}
			at := yamldoc.Path{i}.Join(t.Path...)
			edited, err := file.Set(yamldoc.Change{Path: at, Value: t.text})
			for _, key := range t.Overrides {
				if err == nil {
					edited, err = edited.Remove(at[:len(at)-1].Join(key))
				}
			}
			if strings.Contains(t.Holder.Name, document.Root.At("metadata", "name").Text()) {
				named = append(named, ifDone(edited, err)...)
			} else {
				others = append(others, ifDone(edited, err)...)
			}
		}
		return append(named, others...)
	}
}

// inText replaces the present version wherever it is written: in a JSON patch, in a patch that is
// a block of text, or in the source of a replacement. An exact version is a string in any style.
func (t target) inText(file *yamldoc.File) (edits []*yamldoc.File) {
	if t.Version == "" {
		return nil
	}
	word := regexp.MustCompile(`(?:^|[^\w.+-])(` + regexp.QuoteMeta(t.Version) + `)(?:$|[^\w.+-])`)
	for _, match := range word.FindAllStringSubmatchIndex(file.Text, -1) {
		edits = append(edits, ifDone(file.WithText(file.Text[:match[2]]+t.text+file.Text[match[3]:]))...)
	}
	return edits
}

// byPatch gives an overlay a version of its own, where it has had its base's.
func (t target) byPatch(file *yamldoc.File) []*yamldoc.File {
	path, value := t.Path, t.text
	if len(t.Overrides) > 0 {
		path, value = path[:len(path)-1], fmt.Sprintf("{%s: %s}", path[len(path)-1], t.text)
	}
	var pointer strings.Builder
	for _, step := range path {
		fmt.Fprint(&pointer, "/", step)
	}
	patches := yamldoc.Path{0, "patches"}
	selector := patches.Join(len(file.At(patches).Items()), "target")
	edited, err := file.AppendMapping(patches, yamldoc.Field{Key: "patch", Value: fmt.Sprintf("- {op: add, path: %s, value: %s}", pointer.String(), value)})
	if err != nil {
		return nil
	}
	// Patches come before the overlay's own prefix and suffix.
	root := file.Documents[0].Root
	name := strings.TrimSuffix(strings.TrimPrefix(t.Holder.Name, root.Get("namePrefix").Text()), root.Get("nameSuffix").Text())
	return ifDone(edited.Set(yamldoc.Change{Path: selector.Join("kind"), Value: t.Holder.Kind}, yamldoc.Change{Path: selector.Join("name"), Value: name}))
}
