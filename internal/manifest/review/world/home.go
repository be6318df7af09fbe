package world

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-cd/sluice/internal/manifest/fetch"
	"github.com/sluice-cd/sluice/internal/manifest/gitops"
	"github.com/sluice-cd/sluice/internal/manifest/render"
)

// Home tells the repository at hand from the others that the engines read.
type Home struct {
	// Top is set outside a repository, to the folder that stands for one.
	Top string
	// Addresses returns those of its remotes, and Branch the one that is checked out. Either may be nil.
	Addresses func() []string
	Branch    func() string
	// Canonical gives one text for all spellings of a repository's address. It may be nil.
	Canonical func(url string) string
}

// home is what has been found out about the repository at hand.
type home struct {
	// top is empty until a path has been looked for.
	top, own string
	claims   []gitops.Claim
	session  *fetch.Session
}

// bootstrapped names the source that flux bootstrap makes for the repository that it is run on.
const bootstrapped = "flux-system"

// origin is a folder of a Git repository. An empty url is a source that is defined nowhere.
type origin struct {
	url, revision, dir string
	// surely marks the source of flux bootstrap, and mixed one that takes in other repositories.
	surely, mixed bool
	// ignore is in the syntax of .gitignore.
	ignore string
}

// target is a folder that an object of a root deploys, before any variable is filled in.
type target struct {
	from   *root
	object *Object
	dir    string
	// pattern is set where dir may stand for other folders than itself.
	pattern string
	own     bool
}

var anyVariable = regexp.MustCompile(`\$\{[^}]*\}`)

func glob(dir string) string { return anyVariable.ReplaceAllString(dir, "*") }

// holds reports whether deploying the target may deploy a root.
func (t target) holds(l *loader, r *root) bool {
	same := t.dir == r.dir
	if t.pattern != "" {
		same, _ = path.Match(t.pattern, r.dir)
	}
	if same {
		return true
	}
	return gitops.Within(t.dir, r.dir) && (t.object.Type == FluxKustomization || t.object.Get("spec", "source", "directory", "recurse").True()) &&
		l.files.find(t.dir, kustomizationFiles...) == ""
}

// survey lets all the leaders have their say on where the repository begins and what it is called.
func (l *loader) survey(leaders []*root) (targets []target) {
	var origins []origin
	for _, r := range leaders {
		for _, o := range r.objects {
			for _, from := range l.originsOf(job{o, clusterOf(o)}) {
				origins, targets = append(origins, from), append(targets, target{from: r, object: o})
			}
		}
	}
	if len(origins) > 0 {
		l.findTop(targets[0].object.File, origins...)
	}
	for _, from := range origins {
		l.claim(from)
	}
	for i, from := range origins {
		targets[i].dir, targets[i].own = path.Join(l.home.top, gitops.FromRoot(from.dir)), l.isHere(from) && !l.unbuilt[targets[i].from.dir]
		if pattern := glob(targets[i].dir); strings.ContainsAny(pattern, `*?[\`) {
			targets[i].pattern = pattern
		}
	}
	return targets
}

func (l *loader) originsOf(j job) (origins []origin) {
	switch o := j.object; o.Type {
	case FluxKustomization:
		if from, why := l.fluxOrigin(j, o.Get("spec", "sourceRef"), o.Get("spec", "path").Text()); why == "" {
			origins = append(origins, from)
		}
	case Application:
		for _, source := range sourcesOf(o) {
			if source.Get("path").Exists() && !source.Get("chart").Exists() {
				origins = append(origins, argoOrigin(source))
			}
		}
	}
	return origins
}

// findTop takes the folder above a file in which most of the paths are. That is not
// the root outside a repository, or where one is kept inside another.
func (l *loader) findTop(file string, origins ...origin) {
	if l.home.top != "" {
		return
	}
	score := func(top string) (found int) {
		for _, from := range origins {
			if l.hasFolder(top, from.dir) {
				found++
			}
		}
		return found
	}
	l.home.top = cmp.Or(l.Home.Top, ".")
	if score(l.home.top) > 0 || slices.ContainsFunc(origins, func(from origin) bool { return from.url != "" && slices.Contains(l.addresses(), l.canonical(from.url)) }) {
		return
	}
	for dir, best := path.Dir(file), 0; dir != "."; dir = path.Dir(dir) {
		// In a repository, a path that was written from the file's own folder must not pass.
		if found := score(dir); found > best && (dir != path.Dir(file) || l.Home.Top != "" || slices.Contains(l.Paths, dir)) {
			l.home.top, best = dir, found
		}
	}
}

// hasFolder reports whether a path of a source, which may hold variables, is below top.
func (l *loader) hasFolder(top, dir string) bool {
	if dir = gitops.FromRoot(dir); !Deferred(dir) {
		return dir != "." && l.Exists(path.Join(top, dir))
	}
	found, _ := fs.Glob(l.files.fsys, path.Join(top, glob(dir))) // A bad pattern matches nothing.
	return len(found) > 0 && !strings.HasPrefix(glob(dir), "*")
}

func (l *loader) canonical(url string) string {
	if l.Home.Canonical != nil {
		return l.Home.Canonical(url)
	}
	return strings.TrimSuffix(strings.TrimRight(url, "/"), ".git")
}

func (l *loader) addresses() (all []string) {
	if l.Home.Addresses != nil {
		for _, url := range l.Home.Addresses() {
			all = append(all, l.canonical(url))
		}
	}
	return all
}

func (l *loader) claim(from origin) {
	if from.url == "" || Deferred(from.url) {
		return
	}
	claim := gitops.Claim{Repository: l.canonical(from.url)}
	switch dir := gitops.FromRoot(from.dir); {
	case from.surely, l.hasFolder(l.home.top, dir):
		claim.Evidence = gitops.Found
	// Many repositories keep a folder of charts.
	case len(l.addresses()) == 0 && path.Dir(dir) != "charts" && l.hasFolder(l.home.top, path.Dir(dir)):
		claim.Evidence = gitops.Hint
	}
	l.home.claims = append(l.home.claims, claim)
}

// isOwn reports whether an address is that of the repository at hand.
func (l *loader) isOwn(url string) bool {
	if l.home.own == "" {
		l.home.own = gitops.OwnRepository(l.home.claims, l.addresses()...)
	}
	return url == ownAddress || url != "" && (l.canonical(url) == l.home.own || slices.Contains(l.addresses(), l.canonical(url)))
}

// ownAddress stands for the repository at hand where its source gives no address.
const ownAddress = "."

// isHere reports whether an origin is in the files at hand.
func (l *loader) isHere(from origin) bool {
	own := l.isOwn(from.url)
	if from.url == "" || Deferred(from.url) {
		own = from.surely || l.hasFolder(l.home.top, from.dir)
	}
	return own && !gitops.Pinned(from.revision) && (l.isMainline(from.revision) || l.hasFolder(l.home.top, from.dir))
}

// isMainline reports whether a branch surely has the files at hand, or will. Another may hold anything.
func (l *loader) isMainline(branch string) bool {
	return slices.Contains([]string{"", "HEAD", "main", "master", "trunk"}, branch) || l.Home.Branch != nil && branch == l.Home.Branch()
}

// locate returns the folder of an origin that is in the files at hand. Where it should be and is
// not, that is reported and the folder is empty. Elsewhere is set for another repository or revision.
func (l *loader) locate(unit *Unit, from origin, at Field) (dir string, elsewhere bool) {
	l.findTop(at.Object.File, from)
	if l.home.own == "" {
		l.claim(from)
	}
	switch here := l.isHere(from); {
	case Deferred(from.dir):
		l.giveUp(unit, at, "its path has a variable whose value is not known")
		return "", false
	case l.home.top != cmp.Or(l.Home.Top, ".") && !gitops.Within(l.home.top, at.Object.File):
		l.giveUp(unit, at, "it is in another repository than "+l.home.top+", and is to be reviewed by itself")
		return "", false
	case !here && from.url == "":
		l.giveUp(unit, at, "its source is not defined in the repository")
		return "", false
	case !here:
		return "", true
	}
	name := path.Join(l.home.top, gitops.FromRoot(from.dir))
	dir, _, err := render.Resolve(l.files.fsys, name)
	switch why := l.whyAbsent(name); {
	case why != "":
		l.giveUp(unit, at, from.dir+" "+why)
	case err == nil:
		return dir, false
	case strings.HasPrefix(path.Base(at.Object.File), "<"):
		l.giveUp(unit, at, from.dir+" is not here, and a stream may come from anywhere")
	case from.mixed:
		l.giveUp(unit, at, from.dir+" may come from a repository that its source includes")
	default:
		guessed := len(l.addresses()) > 0 && !from.surely && !slices.Contains(l.addresses(), l.canonical(from.url))
		l.missingPath(MissingPath, at, from.dir, name, guessed)
	}
	return "", false
}

func (l *loader) missingPath(kind FaultKind, at Field, written, name string, doubtful bool) {
	l.Faults = append(l.Faults, Fault{
		Kind: kind, Field: at, Message: written + " is not in the repository", Doubtful: doubtful,
		Name: path.Base(name), Known: slices.Sorted(maps.Keys(l.files.entries(path.Dir(name)))),
	})
}

// sessionWith returns a session that takes the repository at hand from the files.
func (l *loader) sessionWith(remotes *fetch.Remotes) *fetch.Session {
	return remotes.For(fetch.Owner{Root: l.home.top, IsOwn: l.isOwn, Follows: func(revision string) bool { return !gitops.Pinned(revision) }})
}

// session is for releases, and may be asked for only once the top has been found.
func (l *loader) session() *fetch.Session {
	if l.home.session == nil {
		l.home.session = l.sessionWith(l.Remotes)
	}
	return l.home.session
}
