package controlplane

import (
	"context"
	"time"

	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/scale"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller/cronjob"
	"k8s.io/kubernetes/pkg/controller/daemon"
	"k8s.io/kubernetes/pkg/controller/deployment"
	"k8s.io/kubernetes/pkg/controller/disruption"
	"k8s.io/kubernetes/pkg/controller/job"
	"k8s.io/kubernetes/pkg/controller/podgc"
	"k8s.io/kubernetes/pkg/controller/replicaset"
	"k8s.io/kubernetes/pkg/controller/statefulset"
	"k8s.io/kubernetes/pkg/controller/ttlafterfinished"
	"k8s.io/kubernetes/pkg/controller/volume/persistentvolume"
	"k8s.io/kubernetes/pkg/controller/volume/pvcprotection"
	"k8s.io/kubernetes/pkg/controller/volume/pvprotection"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/profile"
)

// finishedPodsKept is how many finished pods there may be before the oldest go.
const finishedPodsKept = 1000

func (m *manager) addScheduler(ctx context.Context) error {
	config := m.configAs(user.KubeScheduler)
	client := m.clientAs(user.KubeScheduler)
	dynamicClient, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	// The scheduler needs a pod informer of its own, which leaves out finished pods.
	informers := scheduler.NewInformerFactory(client, 0, nil)
	dynamicInformers := dynamicinformer.NewDynamicSharedInformerFactory(dynamicClient, 0)
	broadcaster := events.NewBroadcaster(&events.EventSinkImpl{Interface: client.EventsV1()})
	s, err := scheduler.New(ctx, client, informers, dynamicInformers, profile.NewRecorderFactory(broadcaster), scheduler.WithKubeConfig(config))
	if err != nil {
		return err
	}
	m.run(func(ctx context.Context) {
		defer broadcaster.Shutdown()
		if err := broadcaster.StartRecordingToSinkWithContext(ctx); err != nil {
			klog.ErrorS(err, "The scheduler cannot record events")
		}
		informers.Start(ctx.Done())
		dynamicInformers.Start(ctx.Done())
		informers.WaitForCacheSync(ctx.Done())
		dynamicInformers.WaitForCacheSync(ctx.Done())
		// This fails only when ctx has ended.
		if s.WaitForHandlersSync(ctx) == nil {
			s.Run(ctx)
		}
	})
	return nil
}

func (m *manager) addApps(ctx context.Context) error {
	apps, core := m.informers.Apps().V1(), m.informers.Core().V1()
	deployments, err := deployment.NewDeploymentController(ctx, apps.Deployments(), apps.ReplicaSets(), core.Pods(),
		m.clientFor("deployment-controller"))
	if err != nil {
		return err
	}
	daemonSets, err := daemon.NewDaemonSetsController(ctx, apps.DaemonSets(), apps.ControllerRevisions(), core.Pods(), core.Nodes(),
		m.clientFor("daemon-set-controller"), flowcontrol.NewBackOff(time.Second, 15*time.Minute))
	if err != nil {
		return err
	}
	m.runWorkers(deployments.Run)
	m.runWorkers(daemonSets.Run)
	m.runWorkers(replicaset.NewReplicaSetController(ctx, apps.ReplicaSets(), core.Pods(),
		m.clientFor("replicaset-controller"), replicaset.BurstReplicas).Run)
	m.runWorkers(statefulset.NewStatefulSetController(ctx, core.Pods(), apps.StatefulSets(), core.PersistentVolumeClaims(),
		apps.ControllerRevisions(), m.clientFor("statefulset-controller")).Run)
	return nil
}

func (m *manager) addBatch(ctx context.Context) error {
	batch, core := m.informers.Batch().V1(), m.informers.Core().V1()
	// The two nil informers serve gang scheduling, whose feature gate is off.
	jobs, err := job.NewController(ctx, m.clientFor("job-controller"), core.Pods(), batch.Jobs(), nil, nil)
	if err != nil {
		return err
	}
	cronJobs, err := cronjob.NewControllerV2(ctx, batch.Jobs(), batch.CronJobs(), m.clientFor("cronjob-controller"))
	if err != nil {
		return err
	}
	m.runWorkers(jobs.Run)
	m.runWorkers(cronJobs.Run)
	m.runWorkers(ttlafterfinished.New(ctx, batch.Jobs(), m.clientFor("ttl-after-finished-controller")).Run)
	m.run(podgc.NewPodGC(ctx, m.clientFor("pod-garbage-collector"), core.Pods(), core.Nodes(), finishedPodsKept).Run)
	return nil
}

func (m *manager) addDisruption(ctx context.Context) error {
	const account = "disruption-controller"
	apps, core := m.informers.Apps().V1(), m.informers.Core().V1()
	client := m.clientFor(account)
	scales, err := scale.NewForConfig(m.configAs(systemAccount(account)), m.mapper, dynamic.LegacyAPIPathResolverFunc,
		scale.NewDiscoveryScaleKindResolver(client.Discovery()))
	if err != nil {
		return err
	}
	m.runWorkers(disruption.NewDisruptionController(ctx, core.Pods(), m.informers.Policy().V1().PodDisruptionBudgets(),
		core.ReplicationControllers(), apps.ReplicaSets(), apps.Deployments(), apps.StatefulSets(),
		client, m.mapper, scales, client.Discovery()).Run)
	return nil
}

func (m *manager) addVolumes(ctx context.Context) error {
	core, logger := m.informers.Core().V1(), klog.FromContext(ctx)
	binder, err := persistentvolume.NewController(ctx, persistentvolume.ControllerParameters{
		KubeClient:                m.clientFor("persistent-volume-binder"),
		SyncPeriod:                15 * time.Second,
		VolumeInformer:            core.PersistentVolumes(),
		ClaimInformer:             core.PersistentVolumeClaims(),
		ClassInformer:             m.informers.Storage().V1().StorageClasses(),
		PodInformer:               core.Pods(),
		NodeInformer:              core.Nodes(),
		EnableDynamicProvisioning: true,
	})
	if err != nil {
		return err
	}
	claims, err := pvcprotection.NewPVCProtectionController(logger, core.PersistentVolumeClaims(), core.Pods(),
		m.clientFor("pvc-protection-controller"))
	if err != nil {
		return err
	}
	volumes, err := pvprotection.NewPVProtectionController(logger, core.PersistentVolumes(), m.clientFor("pv-protection-controller"))
	if err != nil {
		return err
	}
	m.run(binder.Run)
	m.runWorkers(claims.Run)
	m.runWorkers(volumes.Run)
	return nil
}
