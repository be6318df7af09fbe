package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice-cd/sluice/internal/promotion/gate"
	"github.com/sluice-cd/sluice/internal/promotion/ops"
)

// offer is a button that leads to an action's form.
type offer struct {
	Name, Label, Href string
	// About completes the label for those who cannot see where the button is.
	About   string
	Drastic bool
	// Locked is true where the caller lacks the right. The form then says which.
	Locked bool
}

// Primary reports whether the action is the usual way forward.
func (o offer) Primary() bool {
	return slices.Contains([]string{"approve", "promote", "resume"}, o.Name)
}

// offer returns the button for an action. Its form is tied to the Bundle that the
// request names, so nobody approves a release that came after they looked.
func (v *visit) offer(ctx context.Context, name string, r request) offer {
	a := actions[name]
	return offer{
		Name: name, Label: a.label, Drastic: a.drastic, About: strings.TrimSpace(r.Pipeline.Name + " " + r.Environment), Locked: v.denial(ctx, a, r) != "",
		Href: withQuery(pipelinePath(r.Pipeline)+"/"+name, "environment", r.Environment, "bundle", r.Bundle, "gate", r.Gate, "to", r.To),
	}
}

// denial names the right that the caller lacks for an action and the role that has it, or is empty.
func (v *visit) denial(ctx context.Context, a action, r request) string {
	needed := []right{{verb: a.needs.verb, resource: a.needs.resource, object: r.Pipeline}}
	if a.needs.verb == "create" {
		needed[0].object.Name = ""
	}
	if namespace, name, ok := strings.Cut(r.Gate, "/"); ok {
		gate := right{verb: "override", resource: "policygates", object: types.NamespacedName{Namespace: namespace, Name: name}}
		if namespace == "" {
			gate.resource = "changewindows"
		}
		needed = append(needed, gate)
	}
	for _, one := range needed {
		if !v.may(ctx, one) {
			where := "in the whole cluster"
			if one.object.Namespace != "" {
				where = "in namespace " + one.object.Namespace
			}
			return fmt.Sprintf("You may not %s %s %s. The ClusterRole %s grants that.", one.verb, one.resource, where, a.needs.role)
		}
	}
	return ""
}

// formView asks a person to confirm an action. It is a page of its own, which
// the script shows as a dialog.
type formView struct {
	request
	Name, Label, Path, Back string
	Drastic                 bool
	// Version is the named Bundle's, and Live what the environment has now.
	Version, Live string
	Rollback      ops.RollbackOptions
	Tested        ops.TestedSet
	Environments  []string
	// Blocked are the gates that would hold the release up even so.
	Blocked []string
	// Undoing is set if the named Bundle is a rollback. Drops are the rollbacks that wait
	// in the environment, and would give way to it.
	Undoing *ops.Rollback
	Drops   []ops.Release
	// Denied says why the caller may not do this.
	Denied, Problem string
}

func formRequest(r *http.Request, values url.Values) request {
	return request{
		Pipeline: pipelineOf(r), Environment: values.Get("environment"), Bundle: values.Get("bundle"), Reason: values.Get("reason"),
		To: values.Get("to"), Undoes: values.Get("undoes"), Gate: values.Get("gate"), For: values.Get("for"), Images: values.Get("images"),
		Shown: values.Get("shown"),
	}
}

var errNoAction = refusal(http.StatusNotFound, "there is no such action")

func actionPage(ctx context.Context, v *visit) (page, error) {
	return formPage(ctx, v, formRequest(v.Request, v.URL.Query()), "")
}

func formPage(ctx context.Context, v *visit, r request, problem string) (page, error) {
	name := v.PathValue("action")
	a, ok := actions[name]
	if !ok {
		return page{}, errNoAction
	}
	board, err := v.Board(ctx, r.Pipeline, r.Bundle)
	if err != nil {
		return page{}, err
	}
	form := formView{request: r, Name: name, Label: a.label, Drastic: a.drastic, Path: v.URL.Path, Back: r.back(), Problem: problem}
	if i := slices.IndexFunc(board.Bundles, func(b ops.Bundle) bool { return b.Name == r.Bundle }); i >= 0 {
		form.Version, form.Undoing = board.Bundles[i].Version, board.Bundles[i].Rollback
	}
	if problem == "" {
		form.Denied = v.denial(ctx, a, r)
	}
	for _, stop := range board.Stops {
		form.Environments = append(form.Environments, stop.Name)
		if stop.Name == r.Environment {
			form.describe(stop)
		}
	}
	if name == "onward" {
		if form.Tested, err = v.TestedSet(ctx, r.Pipeline, r.Environment); err != nil {
			return page{}, err
		}
	}
	if form.Restores() {
		if form.Rollback, err = v.RollbackOptions(ctx, r.Pipeline, r.Environment); err != nil {
			return page{}, err
		}
		form.To = cmp.Or(form.Rollback.Listed[r.To], form.Rollback.Usual)
	}
	return page{template: "form", Title: a.label + " · " + r.Pipeline.Name, Section: "pipelines", Namespace: r.Pipeline.Namespace, View: form}, nil
}

// Restores reports whether the action creates a rollback, in either direction.
func (f formView) Restores() bool { return f.Name == "rollback" || f.Name == "forward" }

// Ambiguous reports whether another of the choices has the same version, and other artifacts.
func (f formView) Ambiguous(choice ops.Arrival) bool {
	return slices.ContainsFunc(f.Rollback.Earlier, func(other ops.Arrival) bool { return other.Version == choice.Version && other.Entry != choice.Entry })
}

func (f *formView) describe(stop ops.Stop) {
	if f.Name != "abort" {
		f.Drops = stop.Drops
	}
	for _, g := range stop.Gates {
		// A gate on the reviews is what this very approval is for.
		if g.Closed() && !gate.ReadsReviews(g.GateRule, stop.Name) {
			f.Blocked = append(f.Blocked, g.Name)
		}
	}
	if latest := stop.Latest(); latest != nil {
		f.Live = latest.Version
	}
}

// back returns the page that shows what becomes of the request.
func (r request) back() string {
	if r.Bundle != "" && r.Environment != "" {
		return promotionPath(r.Pipeline, r.Bundle, r.Environment)
	}
	return pipelinePath(r.Pipeline)
}

// submitAction carries out a form. If that fails, it shows the form again with the
// cause and with all that was typed.
func (h *Handler) submitAction(w http.ResponseWriter, r *http.Request) {
	v, err := h.visit(r)
	if err == nil {
		err = parseForm(r)
	}
	a, ok := actions[r.PathValue("action")]
	if err == nil && !ok {
		err = errNoAction
	}
	if err != nil {
		h.failPage(w, r, err)
		return
	}

	ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
	defer cancel()
	asked := formRequest(r, r.PostForm)
	if _, err = a.do(ctx, v.Service, asked); err == nil {
		http.Redirect(w, r, asked.back(), http.StatusSeeOther)
		return
	}
	failure := h.report(w, r, err)
	form, formErr := h.build(v, func(ctx context.Context, v *visit) (page, error) {
		return formPage(ctx, v, asked, withoutCommands(failure.Message))
	})
	if formErr != nil {
		h.failPage(w, r, err)
		return
	}
	h.write(w, r, failure.Status, form)
}
