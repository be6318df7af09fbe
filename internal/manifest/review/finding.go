package review

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/review/checks"
	"github.com/sluice-cd/sluice/internal/manifest/review/world"
)

// Profile is the profile whose checklists the checks carry out.
const Profile = "k8s"

// Finding is one thing that is wrong, at the place that causes it.
type Finding struct {
	Check     string   `json:"check"`
	Profile   string   `json:"profile"`
	Checklist string   `json:"checklist"`
	Severity  Severity `json:"severity"`
	// File is relative to the root. For an object that is removed, File and Line
	// are those of the earlier revision.
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
	// Object is the kind and name, and Field the path within it, where there is one.
	Object string `json:"object,omitempty"`
	Field  string `json:"field,omitempty"`
	// Message says what is wrong here, Reason why that matters, and Fix what to do.
	Message string `json:"message"`
	Reason  string `json:"reason,omitempty"`
	Fix     string `json:"fix,omitempty"`
	// Fingerprint stays the same when lines or files move, or an image's tag changes.
	Fingerprint string `json:"fingerprint"`
}

// collector keeps one finding for each cause, however many overlays show it.
type collector struct {
	findings []*Finding
	seen     map[cause]*Finding
	// fields holds each path once, since many objects have the same.
	fields map[string]string
	// templates holds the first object that showed each cause in a template.
	templates map[cause]*world.Object
}

// cause is a digest of a finding's file, line, object and fingerprint.
type cause [16]byte

func causeOf(f *Finding, object string) cause {
	sum := sha256.Sum256([]byte(strings.Join([]string{f.File, strconv.Itoa(f.Line), object, f.Fingerprint}, "\x00")))
	return cause(sum[:])
}

func newCollector() *collector {
	return &collector{seen: map[cause]*Finding{}, fields: map[string]string{}, templates: map[cause]*world.Object{}}
}

func (c *collector) add(hit checks.Hit) Finding {
	f := Finding{
		Check: hit.Check.ID, Profile: Profile, Checklist: hit.Check.Checklist, Severity: hit.Severity,
		File: hit.Place.File, Line: hit.Place.Line, Column: hit.Place.Column,
		Message: hit.Message, Reason: hit.Check.Why, Fix: hit.Check.Fix,
	}
	identity := ""
	if o := hit.Field.Object; o != nil {
		f.Field, identity = hit.Field.Path(), o.String()
		f.Field = cmp.Or(c.fields[f.Field], f.Field)
		c.fields[f.Field] = f.Field
		if o.APIVersion != "" {
			f.Message = identity + ": " + f.Message
			f.Object = f.Message[:len(identity)]
		}
		// A chart may put its version, or a random suffix, into a name.
		if o.Templated {
			identity = o.Kind
		}
		if o.Templated && o.Unit.With != "" {
			f.Message += fmt.Sprintf(" (with the values of %s)", o.Unit.With)
		}
	}
	sum := sha256.Sum256([]byte(strings.Join([]string{f.Check, identity, f.Field, hit.About}, "\x00")))
	f.Fingerprint = hex.EncodeToString(sum[:8])
	key := causeOf(&f, f.Object)
	// Each release of a chart names its objects anew, and a fault in the template is still one.
	if o := hit.Field.Object; o != nil && o.Templated {
		line := causeOf(&f, "")
		if first, seen := c.templates[line]; !seen {
			c.templates[line] = hit.Field.Object
		} else if first.Unit != o.Unit && strings.Contains("/"+f.File, "/templates/") {
			key = causeOf(&f, first.String())
		}
	}
	if known := c.seen[key]; known == nil {
		c.seen[key], c.findings = &f, append(c.findings, &f)
	} else if !known.Severity.AtLeast(f.Severity) {
		*known = f
	}
	return f
}

// sorted empties the collector.
func (c *collector) sorted() []Finding {
	rank := map[string]int{}
	for i, check := range checks.All() {
		rank[check.Checklist] = i - len(checks.All())
	}
	slices.SortFunc(c.findings, func(a, b *Finding) int {
		if a.Checklist != b.Checklist {
			return rank[a.Checklist] - rank[b.Checklist]
		}
		if a.File != b.File {
			return strings.Compare(a.File, b.File)
		}
		if a.Line != b.Line {
			return a.Line - b.Line
		}
		return cmp.Or(a.Column-b.Column, strings.Compare(a.Check, b.Check), strings.Compare(a.Message, b.Message))
	})
	findings := make([]Finding, len(c.findings))
	for i, f := range c.findings {
		findings[i] = *f
	}
	*c = collector{}
	return findings
}

// Subtract returns the findings that are not among the known ones. Each known
// finding excuses one that is no more urgent: in its own file, or in any if
// that file no longer exists.
func Subtract(findings, known []Finding, exists func(file string) bool) []Finding {
	if len(known) == 0 {
		return findings
	}
	type key struct{ file, fingerprint string }
	excuses := map[key][]Severity{}
	for _, f := range known {
		k := key{fingerprint: f.Fingerprint}
		if exists(f.File) {
			k.file = f.File
		}
		excuses[k] = append(excuses[k], f.Severity)
	}
	excuse := func(k key, severity Severity) bool {
		i := slices.Index(excuses[k], severity)
		if i < 0 {
			i = slices.IndexFunc(excuses[k], func(s Severity) bool { return s.AtLeast(severity) })
		}
		if i >= 0 {
			excuses[k] = slices.Delete(excuses[k], i, i+1)
		}
		return i >= 0
	}
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool {
		return excuse(key{f.File, f.Fingerprint}, f.Severity) || excuse(key{"", f.Fingerprint}, f.Severity)
	})
}
