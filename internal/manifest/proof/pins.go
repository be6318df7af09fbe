package proof

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/chart"
	"github.com/sluice-cd/sluice/internal/manifest/image"
	"github.com/sluice-cd/sluice/internal/manifest/setchart"
	"github.com/sluice-cd/sluice/internal/manifest/setimage"
)

// maxPinEdits bounds the renderings that one pin may cost.
const maxPinEdits = 200

// Pinning is a [Subject] whose charts are set.
type Pinning struct {
	Subject
	// Pins returns those of a reading, with what the rest of the files say of them.
	Pins func(fs.FS, *Reading) (chart.Pins, error)
	// Own returns the files that may be changed, and Overlay is the kustomization among them, or "".
	Own     func(*Reading) []string
	Overlay string
	// Returning says that the versions have run there before, so that their objects are not judged.
	Returning bool
}

// Pinned is an edit of charts' versions.
type Pinned struct {
	Files map[string][]byte
	// Used are the charts that the subject pins.
	Used []chart.Ref
	// Unproved and Notes are as a [Result]'s.
	Unproved, Notes []string
}

// pinned is a state with its pins.
type pinned struct {
	state
	pins chart.Pins
}

type pinner struct {
	Pinning
	now    pinned
	result Pinned
}

// SetCharts returns the edit that gives a subject's pins the charts' versions, and shows by rendering that:
//
//   - every pin of each chart has its version, unless entries choose among them;
//   - no other chart's version has changed;
//   - what rendered before still does, to objects that are still valid.
//
// It passes over a chart that is not pinned. The error is a [*Refusal], or one from the subject.
func SetCharts(s Pinning, charts []chart.Ref) (Pinned, error) {
	p := &pinner{Pinning: s}
	start, err := p.with()
	if err != nil {
		return Pinned{}, err
	}
	p.now = start
	for _, ref := range charts {
		set := p.setAll
		if len(s.entriesFor(ref)) > 0 {
			set = p.enter
		} else if len(start.pins.Of(ref)) == 0 {
			continue
		}
		if err := set(ref); err != nil {
			return Pinned{}, err
		}
		p.result.Used = append(p.result.Used, ref)
		for _, pin := range p.now.pins.Where(func(pin chart.Pin) bool { return pin.Has(ref) && pin.Repository == "" }) {
			p.result.Unproved = append(p.result.Unproved, fmt.Sprintf("the files do not show where %s takes the chart %s from", pin.Place(), pin.Chart))
		}
	}
	if len(p.result.Used) == 0 {
		return Pinned{}, nil
	}
	if err := p.judge(start); err != nil {
		return Pinned{}, err
	}
	p.result.Files, p.result.Unproved = p.now.changed, append(p.result.Unproved, p.now.Unrendered...)
	return p.result, nil
}

// with returns the present state with further edits.
func (p *pinner) with(edits ...setchart.Edit) (next pinned, err error) {
	next.changed = map[string][]byte{}
	maps.Copy(next.changed, p.now.changed)
	for _, edit := range edits {
		next.changed[edit.File] = edit.Data
	}
	if next.files, err = p.With(next.changed); err == nil {
		next.Reading, err = p.Read(next.files)
	}
	if err == nil {
		next.pins, err = p.Pins(next.files, next.Reading)
	}
	return next, err
}

func (p *pinner) refuse(format string, args ...any) error {
	return &Refusal{p.Name + ": " + fmt.Sprintf(format, args...)}
}

// setAll moves every pin of a chart.
func (p *pinner) setAll(ref chart.Ref) error {
	pins := p.now.pins.Of(ref)
	if slices.ContainsFunc(pins, func(pin chart.Pin) bool { return pin.Exact() != pins[0].Exact() }) {
		return p.refuse("it pins several versions of the chart: %s; say which to change in update.edits", List(pins))
	}
	for _, pin := range pins {
		if strings.Contains(pin.Version, "${") {
			return p.refuse("a variable chooses the version of %s; %s", pin, useEdits)
		}
		if err := p.move(pin, ref); err != nil {
			return err
		}
	}
	return nil
}

func (p *pinner) move(pin chart.Pin, ref chart.Ref) error {
	arrived := func(in pinned) bool {
		return slices.ContainsFunc(in.pins, func(now chart.Pin) bool { return now.Is(pin) && now.Has(ref) })
	}
	if arrived(p.now) {
		return nil
	}
	var obstacle error
	tried := 0
	for edit := range setchart.Edits(p.now.files, p.Own(p.now.Reading), p.Overlay, pin, ref.Version) {
		if tried++; tried > maxPinEdits {
			break
		}
		next, err := p.with(edit)
		if err != nil {
			return err
		} else if !arrived(next) {
			continue
		}
		if obstacle = p.spares(next, ref); obstacle == nil {
			return p.take(next)
		}
	}
	if obstacle != nil {
		return obstacle
	}
	return p.refuse("no value of its own gives %s the version %s; pin the chart in the environment's folder, or %s", pin, ref.Version, useEdits)
}

// spares refuses an edit for one chart that moves another.
func (p *pinner) spares(next pinned, ref chart.Ref) error {
	if others := next.pins.MovedFrom(p.now.pins).Where(func(pin chart.Pin) bool { return !pin.Of(ref) }); len(others) > 0 {
		return p.refuse("setting %s would also give %s; give each chart a value of its own", ref, List(others))
	}
	return nil
}

// take keeps an edit, with the locks of the dependencies that it moves.
func (p *pinner) take(next pinned) (err error) {
	var locks []setchart.Edit
	moved := next.pins.MovedFrom(p.now.pins).Where(func(pin chart.Pin) bool { return path.Base(pin.File) == chart.File })
	for _, pin := range moved {
		if stale, err := setchart.StaleCopy(next.files, pin); err != nil {
			return err
		} else if stale != "" {
			return p.refuse("Helm would use %s in place of %s; take that copy out of Git", stale, pin)
		}
		lock, err := setchart.Lock(next.files, pin.File, moved.Where(func(other chart.Pin) bool { return other.File == pin.File }))
		if err != nil {
			return err
		} else if lock != nil {
			locks = append(locks, *lock)
		}
	}
	if p.now = next; len(locks) > 0 {
		p.now, err = p.with(locks...)
	}
	return err
}

// enter sets the places that the user has named for a chart, and no other.
func (p *pinner) enter(ref chart.Ref) error {
	for _, entry := range p.entriesFor(ref) {
		if entry.Value != "" && entry.Value != setimage.Tag {
			return p.refuse("update.edits asks for the %s of %s, and a chart has only a version; leave value out", entry.Value, ref.Repository)
		}
		data, err := entry.Set(p.now.files, image.Ref{Repository: ref.Name(), Tag: ref.Version})
		if err != nil {
			return err
		}
		next, err := p.with(setchart.Edit{File: entry.File, Data: data})
		if err == nil {
			err = p.spares(next, ref)
		}
		if err == nil {
			err = p.take(next)
		}
		if err != nil {
			return err
		}
	}
	pins := p.now.pins.Of(ref)
	left := pins.Where(func(pin chart.Pin) bool { return !pin.Has(ref) && !strings.Contains(pin.Version, "${") })
	switch {
	case !slices.ContainsFunc(pins, func(pin chart.Pin) bool { return pin.Has(ref) }) && len(left) == len(pins) && len(left) > 0:
		return p.refuse("what update.edits sets leaves %s", List(left))
	case len(left) > 0:
		p.result.Notes = append(p.result.Notes, "the Pipeline does not select "+List(left))
	case !slices.ContainsFunc(pins, func(pin chart.Pin) bool { return pin.Has(ref) }):
		p.result.Unproved = append(p.result.Unproved, "no rendered object shows what update.edits sets for "+ref.Repository)
	}
	return nil
}

// judge refuses versions that do not suit the environment's values.
func (p *pinner) judge(start pinned) error {
	switch after := p.now.Reading; {
	case p.Returning:
	case len(after.Broken) > len(start.Broken) && len(after.Unrendered) > len(start.Unrendered):
		return p.refuse("with %s it could no longer be rendered: %s", List(p.result.Used), List(after.Broken))
	case len(start.Unrendered) == 0 && newFault(start.Reading, after) != "":
		return p.refuse("with %s, %s", List(p.result.Used), newFault(start.Reading, after))
	}
	return nil
}

func (s Subject) entriesFor(ref chart.Ref) []setimage.Entry {
	return where(s.Entries, func(e setimage.Entry) bool { return chart.Ref{Repository: e.Artifact}.Address() == ref.Address() })
}

// Sets reports whether an edit would set a chart in the subject, which has those pins.
func (s Subject) Sets(pins chart.Pins, ref chart.Ref) bool {
	return len(pins.Of(ref))+len(s.entriesFor(ref)) > 0
}

// HeldCharts returns the versions that a release of a chart would replace. A range is none.
func (s Subject) HeldCharts(files fs.FS, pins chart.Pins, ref chart.Ref) (held []chart.Ref) {
	var versions []string
	if entries := s.entriesFor(ref); len(entries) > 0 {
		written, _ := entries[0].Read(files, image.Ref{}) // A place that is missing holds none.
		versions = append(versions, written.Tag)
	} else {
		for _, pin := range pins.Of(ref) {
			versions = append(versions, cmp.Or(pin.Exact(), chart.FromTag(pin.Tag)))
		}
	}
	for _, version := range sortedSet(where(versions, chart.IsVersion)) {
		held = append(held, chart.Ref{Repository: ref.Repository, Version: version})
	}
	return held
}
