package change

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sluice-cd/sluice/api/v1alpha1"
	"github.com/sluice-cd/sluice/internal/manifest/proof"
	"github.com/sluice-cd/sluice/internal/promotion/convention"
	"github.com/sluice-cd/sluice/internal/promotion/halt"
	"github.com/sluice-cd/sluice/internal/remote/git"
	"github.com/sluice-cd/sluice/internal/remote/giturl"
)

// configCommit accounts for every file that a config commit changes.
type configCommit struct {
	id string
	// own are merged into the environment's files, and have the paths of those.
	own []fileChange
	// shared belong to no environment, and are read by some.
	shared []fileChange
	// others are another environment's, or are read by none.
	others []string
}

func (c configCommit) refusal(why string) error {
	return halt.Fail(ReasonSharedFiles, fmt.Errorf("config commit %s changes %s, which the environments share, and %s", convention.Short(c.id), proof.List(pathsOf(c.shared)), why))
}

func pathsOf(changes []fileChange) []string {
	names := make([]string, len(changes))
	for i, change := range changes {
		names[i] = change.path
	}
	return names
}

func (e *Environment) readConfigs(ctx context.Context, release Release) (commits []configCommit, _ error) {
	for _, ref := range release.Config {
		commit, err := e.readConfig(ctx, ref, release.Rollback)
		if err != nil {
			return nil, err
		}
		commits = append(commits, commit)
	}
	return commits, nil
}

// readConfig reads a commit against its first parent, or with undo the other way round.
func (e *Environment) readConfig(ctx context.Context, ref v1alpha1.ConfigRef, undo bool) (commit configCommit, err error) {
	remote := e.Remote()
	foreign := ref.GitRepo != "" && !giturl.Same(remote.URL, ref.GitRepo)
	if foreign {
		// A Bundle may name any URL, and the credential goes to its own host only.
		if !giturl.Parse(remote.URL).SameOrigin(giturl.Parse(ref.GitRepo)) {
			remote = v1alpha1.Git{}
		}
		remote.URL = ref.GitRepo
	}
	repo, err := e.repos.Open(ctx, e.Pipeline, remote)
	if err != nil {
		return commit, fmt.Errorf("configRef: %w", err)
	}
	after, err := repo.Commit(ctx, ref.CommitSHA)
	if err != nil {
		return commit, fmt.Errorf("configRef: %w", err)
	}
	before, err := after.Parent()
	if err != nil {
		return commit, err
	}
	paths, err := repo.ChangedPaths(ctx, before.Commit, after.Commit)
	if err != nil {
		return commit, err
	}

	places := configPlaces{Environment: e, origin: e.origin(paths)}
	if !foreign {
		if err := places.study(ctx, repo, paths, before, after); err != nil {
			return commit, err
		}
	}
	if commit.id = after.Commit; undo {
		before, after = after, before
	}
	for _, name := range paths {
		target, into := places.targetOf(name), &commit.own
		if slices.Contains(places.shared, name) {
			target, into = name, &commit.shared
		} else if target == "" {
			commit.others = append(commit.others, name)
			continue
		}
		changes, err := readChanges(before, after, []string{name})
		if err != nil {
			return commit, fileError(err)
		}
		changes[0].path = target
		*into = append(*into, changes[0])
	}
	return commit, nil
}

// environments returns this one, and then all of the Pipeline's.
func (e *Environment) environments() []v1alpha1.Environment {
	return slices.Concat([]v1alpha1.Environment{*e.env}, e.Pipeline.Spec.Environments)
}

// origin returns the first environment whose own files are among some paths, or nil.
func (e *Environment) origin(paths []string) *v1alpha1.Environment {
	for _, env := range e.environments() {
		home := slices.DeleteFunc(e.homeOf(&env), func(path string) bool { return path == "." })
		if slices.ContainsFunc(paths, func(name string) bool { return within(name, home...) }) {
			return &env
		}
	}
	return nil
}

// configPlaces says where a config commit's paths belong.
type configPlaces struct {
	*Environment
	// origin is the environment whose change this one takes. With none, the commit's
	// root stands for the environment's folder.
	origin *v1alpha1.Environment
	// shared are read by some environment, and unread belong to the repository itself.
	shared, unread []string
}

// targetOf returns the environment's file that stands for one of the commit's, or "".
func (p *configPlaces) targetOf(name string) string {
	switch from := p.origin; {
	case from == nil && (len(p.shared) > 0 || slices.Contains(p.unread, name)):
	case from == nil && within(name, p.env.Dir()):
		return name
	case from == nil:
		return path.Join(p.env.Dir(), name)
	case name == valuesFile(from) && from.Update.Strategy == v1alpha1.UpdateHelm && p.env.Update.Strategy == v1alpha1.UpdateHelm:
		return valuesFile(p.env)
	case within(name, p.homeOf(from)...):
		return path.Join(p.env.Dir(), strings.TrimPrefix(name, from.Dir()+"/"))
	}
	return ""
}

// study sorts the files that belong to no environment, in a commit of the Pipeline's own repository.
func (p *configPlaces) study(ctx context.Context, repo *git.Repo, paths []string, before, after *git.View) error {
	rest := slices.Clone(paths)
	for _, env := range p.environments() {
		home := p.homeOf(&env)
		rest = slices.DeleteFunc(rest, func(name string) bool { return within(name, home...) })
	}
	blind := false
	for _, env := range p.environments() {
		for _, files := range []*git.View{after, before} {
			if len(rest) == 0 {
				return nil
			}
			r, err := p.neighbour(&v1alpha1.Plan{Git: p.Plan.Git, Environment: env}).recall(ctx, files.Draft())
			if err != nil {
				return err
			}
			blind = blind || r.Blind
			p.shared = append(p.shared, take(&rest, func(name string) bool { return slices.Contains(r.Files, name) })...)
		}
	}
	if p.origin != nil || len(rest) == 0 {
		return nil
	}

	// A change to a file of the source branch is not meant for a folder that has no such file.
	head, err := repo.Head(ctx, p.Plan.Git.Branch, time.Minute)
	if err != nil {
		return err
	}
	exists := func(files fs.FS, name string) bool { _, err := fs.Stat(files, name); return err == nil }
	p.unread = take(&rest, func(name string) bool {
		return exists(before, name) && exists(head, name) && !exists(head, path.Join(p.env.Dir(), name))
	})
	if blind {
		p.shared = append(p.shared, p.unread...)
	}
	return nil
}

// take removes the names that hold from a list, and returns them.
func take(names *[]string, holds func(string) bool) (taken []string) {
	*names = slices.DeleteFunc(*names, func(name string) bool {
		is := holds(name)
		if is {
			taken = append(taken, name)
		}
		return is
	})
	return taken
}
