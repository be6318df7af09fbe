package soak_test

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/testkit/gittest"
)

// history is all that the checks read, as plain values.
type history struct {
	observed
	// stages has each app's, in order.
	stages map[string][]stage
	// changes has each place's, oldest first.
	changes map[place][]change
	// position orders the commits of the main branches.
	position map[string]int
	// pushed are people's commits, and closed the URLs of the pull requests that they closed.
	pushed []string
	closed map[string]bool
	// proposed has a promotion for each pull request.
	proposed []promotionID
}

// observed is what was seen in the API as it happened.
type observed struct {
	bundles map[string]bundle
	// verdicts has when each was first given.
	verdicts map[verdict]revision
	runs     map[running][]*span
	// entries and neighbours are from every state of every Ledger.
	entries    map[entry]bool
	neighbours map[neighbours]bool
}

func newObserved() observed {
	return observed{map[string]bundle{}, map[verdict]revision{}, map[running][]*span{}, map[entry]bool{}, map[neighbours]bool{}}
}

type bundle struct {
	name, app, tag string
	// A rollback undoes an entry in its target environment, by hand or automatically.
	undoes, target string
	byHand         bool
	// created is zero if it was first seen later.
	created         revision
	phase           v1alpha1.BundlePhase
	reason, message string
}

type promotionID struct {
	bundle string
	place  place
}

type verdict struct {
	promotionID
	phase                v1alpha1.StepPhase
	reason, commit, pull string
}

type running struct {
	place place
	tag   string
}

// span is when a pod was ready. until is zero while it still is.
type span struct{ from, until revision }

type entry struct {
	place       place
	commit, tag string
	// writer is the Bundle, if the entry says that its promotion made the commit.
	writer string
}

func entryOf(p place, e *v1alpha1.LedgerEntry) entry {
	seen := entry{place: p, commit: e.Commit}
	if len(e.Artifacts) > 0 {
		seen.tag = e.Artifacts[0].Version
	}
	if !e.Found && len(e.Paths) > 0 {
		seen.writer = e.Name
	}
	return seen
}

// neighbours are the commits of two entries that follow each other.
type neighbours struct {
	place          place
	earlier, later string
}

// change is a commit of a main branch that set a place's version.
type change struct {
	commit, tag string
	// bundle is empty for a person's commit. holds is the version that a rollback undid.
	bundle, holds string
	// byPull says that a pull request brought it, and stray that it changed more than one line.
	byPull, stray bool
}

// tagAt returns what a place held in a commit, or "" if that is not on the branch.
func (h *history) tagAt(p place, commit string) (tag string) {
	at, onBranch := h.position[commit]
	for _, c := range h.changes[p] {
		if onBranch && h.position[c.commit] <= at {
			tag = c.tag
		}
	}
	return tag
}

func (s *soak) readGit() *history {
	h := &history{stages: map[string][]stage{}, changes: map[place][]change{}, position: map[string]int{}}
	for _, tm := range s.teams {
		for _, a := range tm.apps {
			h.stages[a.name] = tm.stages
		}
		h.pushed = append(h.pushed, tm.commits...)
		h.read(tm)
	}
	return h
}

const logFormat = "--format=%x01%H%x00%s%x00%(trailers:only,unfold)%x00"

var (
	pullNumber = regexp.MustCompile(`\(#(\d+)\)`)
	setsImage  = regexp.MustCompile(`(?m)^\+\+\+ b/(\w+)/(\w+)/app.yaml\n(?:[^d].*\n)*?\+ +image: .*:(.*)$`)
	editedLine = regexp.MustCompile(`(?m)^[-+] `)
)

func (h *history) read(tm *team) {
	// The commit of a merge or a squash has no trailers, and names its pull request.
	heads, proposed := map[string]string{}, map[promotionID]bool{}
	refs := tm.Repo.Git(tm.T, "for-each-ref", "--format=%01%(refname:lstrip=2)%00%(trailers:only,unfold)", "refs/pull/*/head")
	for _, record := range strings.Split(refs, "\x01")[1:] {
		ref, trailers, _ := strings.Cut(record, "\x00")
		heads[strings.TrimSuffix(ref, "/head")] = trailers
		_, app, _ := strings.Cut(trailer(trailers, "Pipeline"), "/")
		name, env := trailer(trailers, "Bundle"), trailer(trailers, "Environment")
		// A renamed environment gets a pull request of its own.
		h.proposed, proposed[promotionID{name, placeOf(app, env)}] = append(h.proposed, promotionID{name, place{app, env}}), true
	}

	log := tm.Repo.Git(tm.T, "log", "--first-parent", "--diff-merges=first-parent", "--patch", "--unified=0", "--reverse", logFormat, gittest.Branch)
	for _, record := range strings.Split(log, "\x01")[1:] {
		fields := strings.Split(record, "\x00")
		commit, subject, trailers, patch := fields[0], fields[1], fields[2], fields[3]
		h.position[commit] = len(h.position)
		if number := pullNumber.FindStringSubmatch(subject); number != nil {
			trailers = heads[number[1]]
		}
		for _, set := range setsImage.FindAllStringSubmatch(patch, -1) {
			p, c := place{set[1], set[2]}, change{commit: commit, tag: set[3], bundle: trailer(trailers, "Bundle"), holds: tagOf(trailer(trailers, "Holds"))}
			c.byPull = proposed[promotionID{c.bundle, p}]
			c.stray = strings.Count(patch, "diff --git") != 1 || len(editedLine.FindAllString(patch, 3)) != 2
			h.changes[p] = append(h.changes[p], c)
		}
	}
}

func trailer(trailers, key string) string {
	lines := strings.Split(trailers, "\n")
	if i := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "Sluice-"+key+": ") }); i >= 0 {
		return strings.TrimPrefix(lines[i], "Sluice-"+key+": ")
	}
	return ""
}
