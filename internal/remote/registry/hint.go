package registry

import (
	"encoding/json"
	"slices"
	"strings"
)

// Hint is what a registry's webhook says has changed. Nothing else in one is believed.
// The zero value concerns every repository.
type Hint struct {
	// Known is true if the delivery was understood.
	Known bool
	// Paths are the repositories that got a tag, without their host.
	Paths []string
}

// event is one of Distribution's or Azure's.
type event struct {
	Action string
	Target struct{ Repository, Tag string }
}

// ParseHint reads a delivery of Distribution, Harbor, Azure Container Registry, Docker Hub or
// Quay. Some report pulls too. Those concern nothing, or each look would cause the next.
func ParseHint(body []byte) (hint Hint) {
	var delivery struct {
		event
		Events []event
		// Type and Data are Harbor's.
		Type string
		Data struct {
			Repository struct {
				Name string `json:"repo_full_name"`
			}
		} `json:"event_data"`
		// Repository is Quay's text, or Docker Hub's object.
		Repository any
	}
	if json.Unmarshal(body, &delivery) != nil {
		return hint
	}
	add := func(path string, tagged bool) {
		if hint.Known = hint.Known || path != ""; path != "" && tagged {
			hint.Paths = append(hint.Paths, strings.ToLower(path))
		}
	}
	for _, e := range append(delivery.Events, delivery.event) {
		add(e.Target.Repository, e.Action != "pull" && e.Target.Tag != "")
	}
	add(delivery.Data.Repository.Name, delivery.Type != "PULL_ARTIFACT")
	if object, ok := delivery.Repository.(map[string]any); ok {
		delivery.Repository = object["repo_name"]
	}
	path, _ := delivery.Repository.(string)
	add(path, true)
	return hint
}

// Concerns reports whether the delivery may be about one of some repositories. A registry
// need not know the host by which others reach it, so only paths are compared.
func (h Hint) Concerns(addresses ...string) bool {
	return !h.Known || slices.ContainsFunc(addresses, func(address string) bool {
		if repo, _, err := parseAddress(strings.TrimPrefix(address, "oci://")); err == nil {
			address = repo.Name()
		}
		return slices.ContainsFunc(h.Paths, func(path string) bool { return strings.HasSuffix(address, "/"+path) })
	})
}
