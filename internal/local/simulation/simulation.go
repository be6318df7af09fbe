// Package simulation gives a cluster nodes on which no container runs. kwok
// plays their kubelets, and volumes are made on paper. Nodes that the package
// did not create, and the pods on them, are left alone.
package simulation

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"strings"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	nodestages "sigs.k8s.io/kwok/kustomize/stage/node/fast"
	podstages "sigs.k8s.io/kwok/kustomize/stage/pod/fast"
	"sigs.k8s.io/kwok/pkg/apis/internalversion"
	kwokv1alpha1 "sigs.k8s.io/kwok/pkg/apis/v1alpha1"
	"sigs.k8s.io/kwok/pkg/kwok/controllers"
	"sigs.k8s.io/kwok/pkg/log"
	"sigs.k8s.io/yaml"
)

// MaxNodes is the most nodes that may be simulated.
const MaxNodes = 1000

// label, with the value "true", marks what this package owns.
const label = "sluice.dev/simulated"

const ownSelector = label + "=true"

//go:embed stages.yaml
var ownStages string

// Start makes the number of simulated nodes exactly count, returns when they
// are ready, and simulates them until ctx ends. A count of 0 only removes what
// an earlier simulation left.
func Start(ctx context.Context, admin *rest.Config, count int) error {
	client, err := kubernetes.NewForConfig(rest.AddUserAgent(rest.CopyConfig(admin), "simulation"))
	if err != nil {
		return err
	}
	if err := scaleNodes(ctx, client, count); err != nil {
		return err
	}
	if count == 0 {
		return removeStorageClass(ctx, client)
	}
	if err := startVolumes(ctx, client); err != nil {
		return fmt.Errorf("start the volume provisioner: %w", err)
	}
	if err := startKwok(ctx, client); err != nil {
		return fmt.Errorf("start kwok: %w", err)
	}
	return awaitNodes(ctx, client)
}

// startKwok keeps no leases and sends no heartbeats. Nothing in this control
// plane would miss them, and so an idle node costs nothing.
func startKwok(ctx context.Context, client kubernetes.Interface) error {
	stages, err := loadStages()
	if err != nil {
		return err
	}
	kwok, err := controllers.NewController(controllers.Config{
		Clock:                        clock.RealClock{},
		TypedClient:                  client,
		RESTClient:                   client.Discovery().RESTClient(),
		ManageNodesWithLabelSelector: ownSelector,
		CIDR:                         "10.244.0.1/16",
		LocalStages:                  stages,
		NodePlayStageParallelism:     4,
		PodPlayStageParallelism:      4,
		PodsOnNodeSyncParallelism:    1,
	})
	if err != nil {
		return err
	}
	return kwok.Start(log.NewContext(ctx, log.NewLogger(os.Stderr, log.LevelWarn)))
}

func loadStages() (map[internalversion.StageResourceRef][]*internalversion.Stage, error) {
	documents := append(strings.Split(ownStages, "\n---\n"),
		nodestages.DefaultNodeInit, podstages.DefaultPodReady, podstages.DefaultPodComplete, podstages.DefaultPodDelete)
	stages := map[internalversion.StageResourceRef][]*internalversion.Stage{}
	for _, document := range documents {
		var versioned kwokv1alpha1.Stage
		if err := yaml.UnmarshalStrict([]byte(document), &versioned); err != nil {
			return nil, err
		}
		stage, err := internalversion.ConvertToInternalStage(&versioned)
		if err != nil {
			return nil, fmt.Errorf("stage %s: %w", versioned.Name, err)
		}
		stages[stage.Spec.ResourceRef] = append(stages[stage.Spec.ResourceRef], stage)
	}
	return stages, nil
}
