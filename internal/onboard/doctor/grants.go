package doctor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sluice-cd/sluice/internal/kube"
)

// addNamespaces makes the commands in a refusal first create the namespaces that
// their roles need. The service account cannot see that one is absent; the caller may.
func (d *doctor) addNamespaces(ctx context.Context, err error) {
	forbidden, ok := errors.AsType[*kube.ForbiddenError](err)
	if !ok || len(forbidden.Commands) == 0 {
		return
	}
	for _, right := range forbidden.Missing {
		create := "kubectl create namespace " + right.Namespace
		// A repository chooses this name, and a person will paste it into a shell.
		if len(validation.IsDNS1123Label(right.Namespace)) > 0 || slices.ContainsFunc(forbidden.Commands, func(command string) bool { return strings.HasSuffix(command, create) }) {
			continue
		}
		if apierrors.IsNotFound(d.client.Get(ctx, types.NamespacedName{Name: right.Namespace}, &corev1.Namespace{})) {
			forbidden.Commands = slices.Insert(forbidden.Commands, 0, "kubectl get namespace "+right.Namespace+" || "+create)
		}
	}
}

// withNewCommands words an error without the commands that the report has already
// given. Environments often lack the same right, and a role can be created only once.
func (d *doctor) withNewCommands(err error) string {
	forbidden, ok := errors.AsType[*kube.ForbiddenError](err)
	if !ok || len(forbidden.Commands) == 0 {
		return err.Error()
	}
	fresh := slices.DeleteFunc(slices.Clone(forbidden.Commands), func(command string) bool { return slices.Contains(d.commands, command) })
	d.commands = append(d.commands, fresh...)
	return strings.Replace(err.Error(), strings.Join(forbidden.Commands, "; "), cmp.Or(strings.Join(fresh, "; "), "the commands above"), 1)
}
