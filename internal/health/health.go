// Package health judges whether live objects run a given release.
//
// Each rule asks three questions in order: does the object ask for this
// release, has its controller seen that, and is the rollout complete. Until the
// first two hold the answer is [Waiting], whatever the status shows, because
// the status then describes another release. The rules read no network, disk or
// clock; how long to wait is the caller's decision.
package health

import (
	"fmt"
	"slices"
	"strings"
)

// State is the answer of a health check.
type State string

const (
	// Healthy means that this release has rolled out.
	Healthy State = "Healthy"
	// Waiting means that it has not, and still may.
	Waiting State = "Waiting"
	// Failed means that the object's controller has given up on this release.
	Failed State = "Failed"
	// Unknown means that nothing can be said. It neither verifies a release nor fails one.
	Unknown State = "Unknown"
)

// Verdict is a state and the reason for it.
type Verdict struct {
	State State
	// Message names the object, and stays the same while the situation does.
	Message string
	// Routine marks a wait that a healthy release meets too, such as a scale-up or
	// a periodic reconcile. It verifies nothing, and does not break a bake.
	Routine bool
}

// maxMessages keeps the verdict on many objects short enough for a status.
const maxMessages = 3

// Combine returns the worst state, which is Failed, then Unknown, Waiting and
// Healthy, with the messages that explain it. The order of verdicts does not
// matter. No verdicts prove nothing, so they give Unknown. A wait is routine
// only if every wait is.
func Combine(verdicts []Verdict) Verdict {
	messages := map[State][]string{}
	routine := true
	for _, verdict := range verdicts {
		state := verdict.State
		if state != Healthy && state != Waiting && state != Failed {
			state = Unknown
		}
		messages[state] = append(messages[state], verdict.Message)
		routine = routine && (state != Waiting || verdict.Routine)
	}
	for _, state := range []State{Failed, Unknown, Waiting, Healthy} {
		if len(messages[state]) > 0 {
			return Verdict{State: state, Message: summarize(messages[state]), Routine: routine && state == Waiting}
		}
	}
	return verdict(Unknown, "there is nothing to check")
}

func summarize(messages []string) string {
	slices.Sort(messages)
	messages = slices.Compact(messages)
	if more := len(messages) - maxMessages; more > 0 {
		messages = append(messages[:maxMessages], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(messages, "; ")
}

func verdict(state State, format string, args ...any) Verdict {
	return Verdict{State: state, Message: fmt.Sprintf(format, args...)}
}

// waiting returns a wait, which is routine if the release had already arrived.
func waiting(routine bool, format string, args ...any) Verdict {
	v := verdict(Waiting, format, args...)
	v.Routine = routine
	return v
}

// maxQuote bounds what is repeated of another controller's message.
const maxQuote = 400

// because returns another controller's words as the end of a phrase.
func because(message string) string {
	if message = strings.Join(strings.Fields(message), " "); message == "" {
		return ""
	}
	if len(message) > maxQuote {
		message = strings.ToValidUTF8(message[:maxQuote], "") + "…"
	}
	return ": " + message
}
