package diff

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/image"
)

// OnlyImages reports whether changes do nothing but put one image in the place of another.
// A label, an annotation or a field that is named for a version may follow such an image.
func OnlyImages(changes []Change) bool {
	var moves []move
	for _, c := range changes {
		if c.Before == nil || c.After == nil || c.After.GetKind() == "Secret" {
			return false
		}
		was := image.Uses(c.Before.Object)
		for _, use := range image.Uses(c.After.Object) {
			i := slices.IndexFunc(was, func(old image.Use) bool { return old.Field == use.Field && old.Name() == use.Name() })
			if i < 0 {
				i = slices.IndexFunc(was, func(old image.Use) bool { return old.Field == use.Field })
			}
			if i >= 0 && was[i].Ref != use.Ref && !slices.Contains(moves, move{was[i].Ref, use.Ref}) {
				moves = append(moves, move{was[i].Ref, use.Ref})
			}
		}
	}
	for _, c := range changes {
		for _, field := range c.Fields {
			if !followsImages(field, moves) {
				return false
			}
		}
	}
	return true
}

// move is one image in the place of another.
type move struct{ from, to image.Ref }

var namesVersion = regexp.MustCompile(`(?i)version|tag|digest|image|release|revision|labels|annotations`)

func followsImages(field Field, moves []move) bool {
	before, wasText := field.Before.(string)
	after, isText := field.After.(string)
	if !wasText && field.Before != nil || !isText && field.After != nil || before == after {
		return false
	}
	// A bare tag such as 2 may be anything, so it counts only where a version belongs.
	bare := namesVersion.MatchString(field.Path) && field.Path != "apiVersion"
	all := before
	for _, m := range moves {
		whole := replaceWord(before, m.from.String(), m.to.String())
		if all = replaceWord(all, m.from.String(), m.to.String()); whole == after || all == after {
			return true
		}
		for _, part := range [][2]string{{m.from.Tag, m.to.Tag}, {m.from.Digest, m.to.Digest}, {version(m.from), version(m.to)}} {
			if bare && replaceWord(before, part[0], part[1]) == after {
				return true
			}
		}
	}
	return false
}

func version(ref image.Ref) string { return strings.Trim(ref.Tag+"@"+ref.Digest, "@") }

// replaceWord replaces a word where no letter or digit touches it.
func replaceWord(text, word, with string) string {
	if text == word {
		return with
	} else if word == "" || !strings.Contains(text, word) {
		return text
	}
	return regexp.MustCompile(`\b`+regexp.QuoteMeta(word)+`\b`).ReplaceAllLiteralString(text, with)
}
