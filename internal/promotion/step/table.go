package step

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/promotion"
	"github.com/sluice-cd/sluice/internal/promotion/change"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/promotion/hook/protocol"
)

// stage is a step's place in the order that a list must keep. Those of one stage
// may come in any order.
type stage int

const (
	anywhere stage = iota
	cloning
	editing
	rendering
	reviewing
	committing
	pushing
	opening
	merging
	applying
	checking
	// unlisted is for the steps that Sluice adds to a list, and nobody else may.
	unlisted
)

// row is one kind of step.
type row struct {
	name  string
	stage stage
	// A row has one of these. Steps that take inputs read them in configure.
	run       run
	build     build
	configure func(*step) error

	// editor is set if the step puts artifacts of a release into the sources.
	editor change.Editor
	// phase is the promotion's while it waits here, if that is not Promoting.
	phase v1alpha1.StepPhase
	// repeated marks a step that is run until the change is handed over, as every build is.
	repeated bool
	// patient marks a step with a time limit of its own.
	patient bool
	// grace returns the time that a step has beyond stepTimeoutSeconds.
	grace func(*v1alpha1.PromotionStepStatus) time.Duration
	// pausable marks a step that waits out a pause, and whose time then starts again.
	pausable bool
}

// table has every step but webhooks, which go by any name.
var table = []row{
	{name: promotion.StepGitClone, stage: cloning, build: gitClone},
	{name: promotion.StepConfigMerge, stage: editing, build: configMerge, editor: change.MergeConfig},
	setImage(promotion.StepKustomizeSetImage, v1alpha1.UpdateKustomize),
	setImage(promotion.StepHelmSetImage, v1alpha1.UpdateHelm),
	setImage(promotion.StepYAMLSetImage, v1alpha1.UpdateYAML),
	{name: promotion.StepFormat, stage: editing, build: formatChange},
	{name: promotion.StepKustomizeBuild, stage: rendering, configure: renderFiles(v1alpha1.UpdateKustomize)},
	{name: promotion.StepHelmTemplate, stage: rendering, configure: renderFiles(v1alpha1.UpdateHelm)},
	{name: promotion.StepReview, stage: reviewing, build: reviewChange},
	{name: promotion.StepGitCommit, stage: committing, build: gitCommit},
	{name: promotion.StepGitPush, stage: pushing, run: gitPush, repeated: true},
	{name: promotion.StepOpenPR, stage: opening, run: openPR, pausable: true},
	{name: promotion.StepWaitForMerge, stage: merging, run: waitForMerge, patient: true, phase: v1alpha1.StepWaitingForMerge},
	{name: promotion.StepApply, stage: applying, run: apply, pausable: true, grace: hookTime},
	{name: promotion.StepHealthCheck, stage: checking, run: healthCheck, patient: true, phase: v1alpha1.StepHealthChecking},
	{name: promotion.StepIntegrationTest, stage: anywhere, configure: integrationTest, pausable: true},
	{name: promotion.StepWaitForApproval, stage: unlisted, run: waitForApproval, patient: true, phase: v1alpha1.StepWaitingForMerge},
	{name: promotion.StepPushSource, stage: unlisted, run: pushSource, pausable: true},
	{name: promotion.StepBake, stage: unlisted, run: bake, patient: true},
	{name: promotion.StepFinalGates, stage: unlisted, run: passFinalGates, patient: true, phase: v1alpha1.StepHealthChecking},
}

// rowOf returns the zero row for an unknown name.
func rowOf(name string) row {
	if i := slices.IndexFunc(table, func(r row) bool { return r.name == name }); i >= 0 {
		return table[i]
	}
	return row{}
}

// IsBuiltIn reports whether one of Sluice's own steps has a name.
func IsBuiltIn(name string) bool { return rowOf(name).name != "" }

// step is a row with what a Pipeline gives it.
type step struct {
	row
	spec v1alpha1.Step
	// fault says why it cannot be run.
	fault error
}

// resolve finds a step's row and reads its inputs. Nothing else does.
func resolve(spec v1alpha1.Step) step {
	s := step{row: rowOf(spec.Uses), spec: spec}
	switch {
	case spec.Webhook != nil:
		s.row = row{name: promotion.StepCustom, run: customStep, pausable: true}
	case s.name == "":
		s.fault = errors.New("it has no webhook, and is not built in")
	case s.configure != nil:
		s.fault = s.configure(&s)
	default:
		var inputs map[string]any
		if inputs, s.fault = protocol.Inputs(spec); len(inputs) > 0 {
			s.fault = fmt.Errorf("with: %s takes no inputs; remove %s", spec.Uses, strings.Join(slices.Sorted(maps.Keys(inputs)), ", "))
		}
	}
	s.repeated = s.repeated || s.build != nil
	return s
}

// list is a promotion's steps, in order.
type list []step

func listOf(plan *v1alpha1.Plan, bundle *v1alpha1.Bundle) (steps list) {
	for _, spec := range promotion.Steps(plan, &bundle.Spec) {
		steps = append(steps, resolve(spec))
	}
	return steps
}

// index returns the place of a built-in step, or -1.
func (l list) index(name string) int {
	return slices.IndexFunc(l, func(s step) bool { return s.name == name })
}

func (l list) has(name string) bool { return l.index(name) >= 0 }

// fault stalls a list before its first step: an input that no step reads may well
// say where the change should have gone.
func (l list) fault() error {
	for _, s := range l {
		if s.fault != nil {
			return halt.Stall(halt.ReasonInvalidStep, fmt.Errorf("step %s: %w", s.spec.Uses, s.fault))
		}
	}
	return nil
}

func (l list) editors() (editors []change.Editor) {
	for _, s := range l {
		if s.editor != nil {
			editors = append(editors, s.editor)
		}
	}
	return editors
}
