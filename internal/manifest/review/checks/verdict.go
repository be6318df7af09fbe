package checks

import (
	"context"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kuberuntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/sluice-cd/sluice/internal/manifest/crd"
	"github.com/sluice-cd/sluice/internal/manifest/review/world"
)

// Validator returns why the API server would refuse an object of a type of k8s.io/api,
// and may change the object. Package builtin has it. The programs hand it in, so that
// what only calls a review does not link Kubernetes' server side.
type Validator = func(schema.GroupVersionKind, kuberuntime.Object) field.ErrorList

// verdict is what the API server would say to an object's creation.
type verdict struct {
	refusals []refusal
	// template is that of a workload, so that it is decoded once.
	template *corev1.PodTemplateSpec
}

// refusal is one reason of a verdict, under the check that reports it.
type refusal struct {
	check   string
	field   world.Field
	message string
}

// refused is the Run of every check whose findings are the API server's. They are
// reported after the other checks have run, to give the verdicts time.
func refused(p *Pass) { p.refusing[p.check.ID] = p.check }

func (p *Pass) reportRefusals() {
	for _, o := range p.Objects {
		for _, r := range p.verdicts[o]().refusals {
			if p.check = p.refusing[r.check]; p.check != nil {
				p.Report(r.field, "%s", r.message)
			}
		}
	}
}

// startJudging has the other processors judge the objects, and returns a function that joins them until
// all are done. What a verdict needs of the world is looked up here, so that judge reads only its object.
func (p *Pass) startJudging(ctx context.Context) (finish func()) {
	p.verdicts = make(map[*world.Object]func() verdict, len(p.Objects))
	all := make([]func() verdict, len(p.Objects))
	for i, o := range p.Objects {
		schemas := p.schemasOf(o)
		all[i] = sync.OnceValue(func() verdict { return p.judge(o, schemas) })
		p.verdicts[o] = all[i]
	}
	var workers sync.WaitGroup
	var next atomic.Int64
	work := func() {
		for i := int(next.Add(1)) - 1; i < len(all) && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
			all[i]()
		}
	}
	for range min(runtime.GOMAXPROCS(0), len(all)) - 1 {
		workers.Go(work)
	}
	return func() {
		work()
		workers.Wait()
	}
}

// schemaOf compiles one version of a custom kind.
type schemaOf = func() (*crd.Kind, error)

// definitionsOf looks beyond the paths only for a kind that is not known without that.
func (p *Pass) definitionsOf(o *world.Object) []world.Definition {
	if !strings.Contains(o.Group, ".") || goType(o) != nil {
		return nil
	}
	return p.Definitions(o, crd.Known()[o.GVK()] == nil)
}

// schemasOf returns the schemas that a custom resource may meet, the likeliest first.
func (p *Pass) schemasOf(o *world.Object) (schemas []schemaOf) {
	for _, definition := range p.definitionsOf(o) {
		if schema := definition.Versions[o.GVK().Version]; schema != nil {
			schemas = append(schemas, schema)
		}
	}
	if len(schemas) == 0 && o.Custom() && crd.Known()[o.GVK()] != nil {
		schemas = append(schemas, crd.Known()[o.GVK()])
	}
	return schemas
}

func (p *Pass) judge(o *world.Object, schemas []schemaOf) verdict {
	if t := goType(o); t != nil {
		object := reflect.New(t).Interface().(kuberuntime.Object)
		return p.judgeBuiltin(o, o.GVK(), object, o.Get().Decode(object))
	}
	v := judgeCustom(o, schemas)
	// A Rollout's pods come from a ReplicaSet with the same selector and template.
	if o.Type == "Rollout.argoproj.io" && o.Template().Exists() && !o.Get("spec", "workloadRef").Exists() {
		set := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Name: "rollout"}}
		misfits := append(o.Get("spec", "selector").Decode(&set.Spec.Selector), o.Template().Decode(&set.Spec.Template)...)
		pods := p.judgeBuiltin(o, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"), set, misfits)
		v.refusals, v.template = append(v.refusals, pods.refusals...), pods.template
	}
	return v
}

func (p *Pass) judgeBuiltin(o *world.Object, gvk schema.GroupVersionKind, object kuberuntime.Object, misfits []world.Mismatch) verdict {
	var faults []crd.Fault
	if p.Validate != nil {
		for _, err := range p.Validate(gvk, object) {
			faults = append(faults, crd.FaultOf(err))
		}
	}
	return verdict{refusalsOf(o, misfits, faults), templateOf(object)}
}

// templateOf leaves out a Pod, whose defaults add host ports that nobody wrote.
func templateOf(object kuberuntime.Object) *corev1.PodTemplateSpec {
	switch o := object.(type) {
	case *appsv1.Deployment:
		return &o.Spec.Template
	case *appsv1.StatefulSet:
		return &o.Spec.Template
	case *appsv1.DaemonSet:
		return &o.Spec.Template
	case *appsv1.ReplicaSet:
		return &o.Spec.Template
	case *batchv1.Job:
		return &o.Spec.Template
	case *batchv1.CronJob:
		return &o.Spec.JobTemplate.Spec.Template
	}
	return nil
}

// judgeCustom passes what any of the schemas passes, since clusters may run different releases of an operator.
func judgeCustom(o *world.Object, schemas []schemaOf) (first verdict) {
	var tried []*crd.Kind
	for _, schema := range schemas {
		kind, err := schema()
		if err != nil || slices.Contains(tried, kind) {
			continue
		}
		v := verdict{refusals: against(kind, o)}
		if len(v.refusals) == 0 {
			return v
		}
		if tried = append(tried, kind); len(tried) == 1 {
			first = v
		}
	}
	if len(tried) > 0 {
		return first
	}
	// The configuration files of some tools have a metadata of their own design.
	var labels, annotations map[string]string
	return verdict{refusals: refusalsOf(o, append(o.Get("metadata", "labels").Decode(&labels), o.Get("metadata", "annotations").Decode(&annotations)...), nil)}
}

func against(kind *crd.Kind, o *world.Object) []refusal {
	misfits := o.Get("metadata").Decode(&metav1.ObjectMeta{})
	object, _ := o.Data().(map[string]any)
	// The server would stop at metadata that does not decode.
	if len(misfits) > 0 {
		object["metadata"] = map[string]any{"name": o.Name}
	}
	for _, path := range kind.Prune(object) {
		at := max(strings.LastIndexByte(path, '.'), 0)
		misfits = append(misfits, world.Mismatch{Field: o.Get().At(path), Key: strings.TrimPrefix(path[at:], "."), Known: kind.Fields(path[:at])})
	}
	return refusalsOf(o, misfits, kind.Complete(context.Background(), object))
}
