package verify

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/kube"
	"github.com/sluice-cd/sluice/internal/kube/health"
)

// node is one object, or a query that gave none.
type node struct {
	query kube.Query
	// live is nil if nothing matched, or the read ended in err.
	live *unstructured.Unstructured
	err  error
	// rendered is what Git says of the object, or nil.
	rendered *Object

	// named says that the environment's health names it, or that it stands for one that does.
	named bool
	// applied says that Sluice has applied it.
	applied bool
	// optional says that it need not exist, nor be readable.
	optional bool
	// dispensable says that it need not exist: an engine's own settings may leave it out.
	dispensable bool
	// hook says that it runs during a delivery, and may be gone or outdated after it.
	hook bool

	// template has the pod template. It is live, unless a Rollout or a Canary names
	// another object; then it is nil if that does not exist.
	template *unstructured.Unstructured
	// managed and members are an engine's.
	managed health.Managed
	members []*node
	// elsewhere are the members in another cluster.
	elsewhere []health.Member
}

func (n *node) engine() *engine { return engines[groupKind(n.query.APIVersion, n.query.Kind)] }

func (n *node) workload() *workload { return workloads[groupKind(n.query.APIVersion, n.query.Kind)] }

func (n *node) ref() kube.Ref { return n.query.Ref() }

// read returns a copy of a node for each object that its query matches, or one
// copy with no object.
func (l *look) read(ctx context.Context, like node) []*node {
	objects, err := l.observe(ctx, like.query)
	if len(objects) == 0 {
		like.err, like.rendered = err, l.Source.find(like.ref())
		return []*node{&like}
	}
	nodes := make([]*node, len(objects))
	for i, live := range objects {
		n := like
		n.query, n.live, n.template = kube.RefOf(live).Query(), live, live
		n.rendered, n.hook = l.Source.find(n.ref()), like.hook || like.applied && health.IsHook(live)
		if e := n.engine(); e != nil {
			n.managed = e.manages(live)
		} else if target, ok := n.reference(); ok {
			n.template, n.err = l.get(ctx, target)
			n.rendered = l.Source.find(target)
		} else if canary, err := l.canaryOver(ctx, live); canary != nil {
			over := like
			over.query, over.optional = canary.Query(), false
			n = *l.read(ctx, over)[0]
		} else {
			n.err = err
		}
		nodes[i] = &n
	}
	return nodes
}

// reference returns the workload that a Rollout or a Canary takes its pod template from.
func (n *node) reference() (kube.Ref, bool) {
	if w := n.workload(); w != nil && w.reference != "" && n.live != nil {
		return referenceIn(n.live, w.reference)
	}
	return kube.Ref{}, false
}

// referenceIn returns the workload that a field of an object's spec names.
func referenceIn(object *unstructured.Unstructured, field string) (kube.Ref, bool) {
	text := func(key string) string {
		value, _, _ := unstructured.NestedString(object.Object, "spec", field, key)
		return value
	}
	ref := kube.Ref{APIVersion: cmp.Or(text("apiVersion"), "apps/v1"), Kind: cmp.Or(text("kind"), "Deployment"), Namespace: object.GetNamespace(), Name: text("name")}
	return ref, ref.Name != ""
}

// roots reads the whole tree.
func (l *look) roots(ctx context.Context) []*node {
	var roots []*node
	add := func(like node) {
		for _, n := range l.narrow(ctx, l.read(ctx, like)) {
			if twin := findIn(roots, n.ref()); twin != nil {
				twin.applied = twin.applied || n.applied
			} else {
				l.expand(ctx, n)
				roots = append(roots, n)
			}
		}
	}
	if l.Target != nil {
		add(node{query: *l.Target, named: true})
	}
	if l.Applied == nil {
		for _, like := range l.stillMissing(roots) {
			add(like)
		}
	} else {
		for _, ref := range l.Applied.Inventory {
			if n := (node{query: ref.Query(), applied: true}); l.worthReading(&n) {
				add(n)
			}
		}
	}
	return withoutDelegated(roots)
}

// stillMissing returns the rendered objects that have some of the release and are
// not in the tree. Where the environment names its own, that holds only if one of
// those is a rendered object, which shows what has become of their namespaces.
func (l *look) stillMissing(roots []*node) []node {
	namespaces, found := map[string]string{}, map[*Object]bool{}
	walk(roots, func(n *node) {
		if n.rendered != nil {
			found[n.rendered], namespaces[n.rendered.Namespace] = true, n.query.Namespace
		}
	})
	// An engine's commit shows that the rest has arrived.
	underEngine := len(roots) > 0 && roots[0].engine() != nil
	byCommit := underEngine && (roots[0].live == nil || l.inquiry(roots[0]).ByCommit)

	var missing []node
	for i := range l.Source.Objects {
		object := &l.Source.Objects[i]
		ref := object.Ref
		ref.Namespace = cmp.Or(namespaces[ref.Namespace], ref.Namespace, l.Namespace)
		n := node{query: ref.Query(), hook: object.Hook}
		delegates := n.workload() != nil && n.workload().reference != ""
		switch {
		case found[object], object.Hook && underEngine:
		case (n.engine() == nil && !object.Change.Empty() || len(object.Charts) > 0) && !byCommit:
			missing = append(missing, n)
		case (object.Carries(l.Release) || delegates) && (l.Target == nil || len(found) > 0) && (n.engine() == nil || !underEngine):
			n.optional, n.dispensable = underEngine || n.hook, l.Target != nil
			missing = append(missing, n)
		}
	}
	return missing
}

// narrow puts in place of each engine's object the part of its tree that is the
// environment's, where that can be told. One object may hold several environments,
// each at a release of its own.
func (l *look) narrow(ctx context.Context, nodes []*node) (narrowed []*node) {
	for _, n := range nodes {
		ours := l.search(ctx, n, l.readsOurFiles, map[kube.Ref]bool{})
		if len(ours) == 0 {
			ours = l.search(ctx, n, l.listsOurObjects, map[kube.Ref]bool{})
		}
		if len(ours) == 0 {
			ours = []*node{n}
		}
		narrowed = append(narrowed, ours...)
	}
	return narrowed
}

// search returns the topmost of the engines' objects, from n down, that are ours.
func (l *look) search(ctx context.Context, n *node, isOurs func(*node) bool, seen map[kube.Ref]bool) (ours []*node) {
	if n.live == nil || n.engine() == nil || seen[n.ref()] {
		return nil
	}
	if seen[n.ref()] = true; isOurs(n) {
		return []*node{n}
	}
	for _, member := range n.managed.Members {
		if like := (node{query: kube.Query(member), named: n.named}); like.engine() != nil && !n.managed.Remote {
			ours = append(ours, l.search(ctx, l.read(ctx, like)[0], isOurs, seen)...)
		}
	}
	return ours
}

func (l *look) readsOurFiles(n *node) bool {
	return slices.ContainsFunc(n.managed.Paths, l.Source.holds) && n.engine().tracking(n.live, l.Release) != health.TracksOther
}

func (l *look) listsOurObjects(n *node) bool {
	return slices.ContainsFunc(n.managed.Members, func(member health.Member) bool {
		object := l.Source.find(refOf(member))
		return object != nil && object.Carries(l.Release)
	})
}

// expand reads all that an engine's object manages of the environment, to its end.
func (l *look) expand(ctx context.Context, n *node) {
	if n.live == nil || n.engine() == nil || l.followed[n.ref()] {
		return
	}
	l.followed[n.ref()] = true
	ours := l.environmentAmong(n.managed.Members)
	if n.managed.Remote {
		n.elsewhere = ours
		return
	}
	for _, member := range n.managed.Members {
		like := node{query: kube.Query(member)}
		// A Canary need not be in the folder of the workload that it takes over.
		stray := !slices.Contains(ours, member)
		if !l.worthReading(&like) || stray && member.Kind != "Canary" {
			continue
		}
		like.optional = like.optional || stray
		for _, child := range l.read(ctx, like) {
			target, _ := child.reference()
			if takesOver := slices.ContainsFunc(ours, func(m health.Member) bool { return refOf(m) == target }); (!stray || takesOver) && !l.followed[child.ref()] {
				l.expand(ctx, child)
				n.members = append(n.members, child)
			}
		}
	}
	for _, hook := range n.managed.Hooks {
		if like := (node{query: kube.Query(hook), hook: true, optional: true}); like.workload() != nil {
			n.members = append(n.members, slices.DeleteFunc(l.read(ctx, like), func(child *node) bool { return findIn(n.members, child.ref()) != nil })...)
		}
	}
	n.members = withoutDelegated(n.members)
}

// environmentAmong returns the members that the environment renders, if they have
// all that Git gives the release to. Otherwise the engine has renamed them, and all count.
func (l *look) environmentAmong(members []health.Member) []health.Member {
	var ours []health.Member
	carried := false
	for i := range l.Source.Objects {
		object := &l.Source.Objects[i]
		named := slices.DeleteFunc(slices.Clone(members), func(m health.Member) bool { return !object.isNamed(refOf(m)) })
		if i := slices.IndexFunc(named, func(m health.Member) bool { return m.Namespace == object.Namespace }); i >= 0 {
			named = named[i : i+1]
		}
		if object.Carries(l.Release) && !object.Hook {
			if carried = true; len(named) == 0 {
				return members
			}
		}
		ours = append(ours, named...)
	}
	if !carried || !l.Source.Whole && l.Release.Config {
		return members
	}
	return ours
}

// worthReading reports whether an object that is known by name may have some of the
// release. One that only might, being of a kind that Sluice does not know, is made optional.
func (l *look) worthReading(n *node) bool {
	if n.engine() != nil || n.workload() != nil {
		n.optional = n.query.Name == "" && health.IsCustom(groupKind(n.query.APIVersion, n.query.Kind).Group)
		return true
	}
	rendered := l.Source.find(n.ref())
	n.optional = rendered == nil
	return mayRun(groupKind(n.query.APIVersion, n.query.Kind)) && (rendered == nil || rendered.Carries(l.Release))
}

// withoutDelegated leaves out the workloads that a Rollout or a Canary answers for.
func withoutDelegated(nodes []*node) []*node {
	var delegated []*node
	for _, n := range nodes {
		if ref, ok := n.reference(); ok {
			if target := findIn(nodes, ref); target != nil {
				n.named, n.applied, n.optional = n.named || target.named, n.applied || target.applied, false
				delegated = append(delegated, target)
			}
		}
	}
	return slices.DeleteFunc(nodes, func(n *node) bool { return slices.Contains(delegated, n) })
}

func refOf(m health.Member) kube.Ref { return kube.Query(m).Ref() }

// findIn returns the node of an object, at any depth, or nil.
func findIn(nodes []*node, ref kube.Ref) (found *node) {
	walk(nodes, func(n *node) {
		if ref.Name != "" && n.query.Name == ref.Name && n.query.Namespace == ref.Namespace && n.query.Kind == ref.Kind {
			found = n
		}
	})
	return found
}

func walk(nodes []*node, visit func(*node)) {
	for _, n := range nodes {
		visit(n)
		walk(n.members, visit)
	}
}
