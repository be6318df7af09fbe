package web

import (
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/promotion/ops"
)

// matches reports whether each word is in a name or a version, or starts a word of a state.
// The word "not" goes with the one after it, in the search and in a state alike.
func matches(pipeline ops.Standing, search string) bool {
	names, states := []string{pipeline.Namespace + "/" + pipeline.Name}, []string{}
	for label, holds := range map[string]bool{paused.Label: pipeline.Paused, notReady.Label: pipeline.Stalled, "Ready": pipeline.Ready} {
		if holds {
			states = append(states, label)
		}
	}
	for _, env := range pipeline.Environments {
		names = append(names, env.Name)
		for _, r := range []*ops.Release{env.Live, env.Written, env.Incoming} {
			if r != nil {
				names, states = append(names, r.Version), append(states, lookOf(r.Progress).Label)
			}
		}
	}
	for _, bundle := range pipeline.Unfinished {
		names = append(names, bundle.Version)
	}
	for _, n := range pipeline.Notices {
		if n.Bundle != "" {
			names, states = append(names, n.Version), append(states, lookOf(n.Progress).Label)
		}
	}
	text, words := strings.ToLower(strings.Join(names, " ")), terms(strings.Join(states, " "))
	return !slices.ContainsFunc(terms(search), func(term string) bool {
		return !strings.Contains(text, term) && !slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, term) })
	})
}

func terms(text string) (terms []string) {
	for word := range strings.FieldsSeq(strings.ToLower(text)) {
		if last := len(terms) - 1; last >= 0 && terms[last] == "not" {
			terms[last] += " " + word
		} else {
			terms = append(terms, word)
		}
	}
	return terms
}
