package web

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/sluice-cd/sluice/internal/kube/access"
)

// scope is the namespace that a listing page shows, and the others on offer.
type scope struct {
	// Namespace is empty for all. Asked is the same, unless the URL names none.
	Namespace, Asked string
	// Choices are empty for a caller who may not list namespaces, and has to type one.
	Choices []string
	// Unchosen is true where there is no namespace to show.
	Unchosen bool
	// Refused are the namespaces that were tried in vain for a caller who may not see all.
	Refused []string
	// Problem is what is wrong with the namespace that was asked for.
	Problem string
	status  int
	// unconfirmed is true where a list would be empty also if the namespace did not exist.
	unconfirmed bool
}

// inScope lists the namespace that the URL names, or else all. For a caller who may
// not see all, it tries the one that they last chose, and then their own.
func inScope[T any](ctx context.Context, v *visit, list func(context.Context, string) (T, error)) (items T, s scope, err error) {
	all, _ := access.Namespaces(ctx, v.kube) // Without them the caller can still type.
	asked := strings.ToLower(strings.TrimSpace(v.query("namespace")))
	s = scope{Namespace: asked, Asked: asked, Choices: all.Items}
	if checkNamespace(asked) != nil {
		return items, s.refuse(http.StatusBadRequest, "A namespace has up to 63 letters, digits and hyphens."), nil
	}
	if asked != "" && len(s.Choices) > 0 && !slices.Contains(s.Choices, asked) {
		return items, s.refuse(http.StatusNotFound, "There is no namespace %s.", asked), nil
	}
	if items, err = list(ctx, asked); !apierrors.IsForbidden(err) {
		s.unconfirmed = asked != "" && len(s.Choices) == 0 && v.may(ctx, right{verb: "list", resource: "pipelines"})
		return items, s, err
	}
	if asked != "" {
		return items, s.refuse(http.StatusForbidden, "You may not look at %s. Check the spelling, or ask for the role view there.", asked), nil
	}
	for _, namespace := range slices.Compact([]string{cookie(v.Request, "namespace"), v.home}) {
		if namespace == "" || checkNamespace(namespace) != nil {
			continue
		}
		if items, err = list(ctx, namespace); !apierrors.IsForbidden(err) {
			s.Namespace = namespace
			return items, s, err
		}
		s.Refused = append(s.Refused, namespace)
	}
	s.Unchosen = true
	return items, s, nil
}

func (s scope) refuse(status int, format string, args ...any) scope {
	s.Unchosen, s.status, s.Problem = true, status, fmt.Sprintf(format, args...)
	return s
}

// found is told how many things the list had.
func (s *scope) found(count int) {
	if count == 0 && s.unconfirmed {
		*s = s.refuse(http.StatusOK, "Nothing was found in %s. Check the spelling.", s.Asked)
	}
}

// around has a page keep a good namespace, and answer for a bad one.
func (s scope) around(p page) page {
	if p.status = s.status; s.Problem == "" {
		p.Namespace, p.chosen = s.Asked, true
	}
	return p
}
