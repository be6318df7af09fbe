package subscription

import (
	"fmt"
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/kube/condition"
	"github.com/sluice-cd/sluice/internal/remote/registry"
)

// passWords fit one tag as well as many.
var passWords = map[v1alpha1.PassReason]string{
	v1alpha1.PassIncomplete:  "not in every repository",
	v1alpha1.PassOlder:       "earlier in the order",
	v1alpha1.PassSameImage:   "with the content of the last release",
	v1alpha1.PassPrerelease:  "with a pre-release part, which the range leaves out",
	v1alpha1.PassOutOfRange:  "outside the range",
	v1alpha1.PassNotAVersion: "not readable as a version",
	v1alpha1.PassNotANumber:  "not readable as a number",
	v1alpha1.PassBareNumber:  "with no dot, beside real versions",
	v1alpha1.PassLatest:      "that only the strategy digest follows",
	v1alpha1.PassNotFollowed: "beside the tag that is followed",
}

func watching(message string) condition.Outcome {
	return condition.Outcome{State: condition.Ready, Reason: ReasonWatching, Message: message}
}

// describe claims that all is up to date, or that nothing matches, only if nothing was passed over.
func describe(look registry.Look, noun string) condition.Outcome {
	var outcome condition.Outcome
	switch awaited, tag := look.Awaited, look.Cursor.Tag; {
	case awaited != nil:
		text := "tag %s is not in %s, and is released only once every repository has it"
		if awaited.Moved {
			text = "tag %s has a new image, but not in %s, and is released again only once every repository has one"
		}
		outcome = condition.Outcome{State: condition.Waiting, Reason: ReasonImagesMissing, Message: fmt.Sprintf(text, awaited.Tag, strings.Join(awaited.Missing, ", "))}
	case look.Deleted:
		outcome = watching(fmt.Sprintf("%s %s has been deleted, and no earlier one is released in its place", noun, tag))
	case len(look.PassedOver) > 0 && tag != "":
		outcome = watching(fmt.Sprintf("at %s %s", noun, tag))
	case len(look.PassedOver) > 0:
		outcome = watching("nothing to release")
	case tag != "":
		outcome = watching(fmt.Sprintf("up to date with %s %s", noun, tag))
	default:
		outcome = watching(fmt.Sprintf("no %s matches yet", noun))
	}
	for i, passed := range look.PassedOver {
		lead, example := ", ", passed.Example
		if i == 0 {
			lead = "; passed over: "
		}
		if passed.Count > 1 {
			example = "such as " + example
		}
		outcome.Message += fmt.Sprintf("%s%d %s (%s)", lead, passed.Count, passWords[passed.Reason], example)
	}
	return outcome
}
