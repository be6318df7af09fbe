// Package format puts Kubernetes manifests in one order and one indentation.
//
// It moves and re-indents the source text, and never prints a scalar anew. A
// document goes through three stages: a plan says which mappings get which
// order, a printer copies the text by that plan, and the result is parsed again
// and compared with the source. Formatting its own output changes nothing.
//
// [Source] maps bytes to bytes. Finding and writing files is the caller's job.
package format

import (
	"errors"

	"github.com/sluice-cd/sluice/internal/manifest/yamldoc"
)

// ErrNotManifest is returned for YAML that holds data, but no manifest.
var ErrNotManifest = errors.New("not a Kubernetes manifest: no document has both apiVersion and kind")

// ErrLeftAlone matches the errors for a file that must stay as it is, though
// nothing is wrong with it. The error's text gives the reason.
var ErrLeftAlone = errors.New("left alone")

// leftAlone is a reason for [ErrLeftAlone].
type leftAlone string

func (r leftAlone) Error() string { return "left alone: " + string(r) }
func (leftAlone) Unwrap() error   { return ErrLeftAlone }

const (
	errIgnored   leftAlone = "the configuration ignores it"
	errEncrypted leftAlone = "it is encrypted with SOPS, whose MAC depends on the order of keys"
	errTemplate  leftAlone = "it is a template"
	errGenerated leftAlone = "it is generated"
	errLineEnds  leftAlone = "it holds U+0085, U+2028 or U+2029, which only some readers take for line ends"
)

// Source returns a file formatted, in the encoding that it came in. Documents
// that are not manifests, or are encrypted, stay byte for byte.
//
// If that leaves none to format, the error is [ErrNotManifest] or matches
// [ErrLeftAlone]. Any other error about the file is a [*yamldoc.Error].
func Source(src []byte, opts Options) ([]byte, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	if opts.Ignored {
		return nil, errIgnored
	}
	file, err := yamldoc.Decode(src)
	if err != nil {
		return nil, err
	}
	out, err := formatStream(file.Strict().Folding(), &opts)
	switch {
	case err != nil:
		return nil, err
	case len(out) == 0 || string(out) == file.Text:
		return src, nil
	}
	return file.Encode(out), nil
}

func formatStream(file *yamldoc.File, opts *Options) ([]byte, error) {
	p := newPrinter(file)
	var formatted bool
	var skipped error
	for doc, err := range file.Stream() {
		if err != nil {
			return nil, explainSyntax(file.Text, err)
		}
		text := file.Text[doc.Start:doc.End]
		if isTemplate(text, doc.Root, file) {
			return nil, errTemplate
		}
		if reason := obstacle(text, doc.Root, opts); reason != nil {
			if !doc.Root.IsNull() && !errors.Is(skipped, ErrLeftAlone) {
				skipped = reason
			}
			p.write(text)
			continue
		}
		if !formatted && saysGenerated(file.Text) {
			return nil, errGenerated
		}
		formatted = true
		if err := formatDocument(p, file, doc, opts); err != nil {
			return nil, err
		}
	}
	if !formatted && skipped != nil {
		return nil, skipped
	}
	return p.out, nil
}

func formatDocument(p *printer, file *yamldoc.File, doc yamldoc.Document, opts *Options) error {
	plan, start := newPlan(file, doc.Root, opts), len(p.out)
	p.document(doc, plan)
	switch {
	case p.overflowed():
		return file.Errorf(doc.Root.Start, "the formatted file would be larger than %d MiB", yamldoc.MaxSize>>20)
	case string(p.out[start:]) == file.Text[doc.Start:doc.End]:
		return nil
	}
	return verify(file, doc.Root, plan, string(p.out[start:]))
}
