// Package engines_test promotes releases under real Flux, Argo CD, Argo Rollouts
// and Flagger, and compares each verdict with what the ready pods run. It also
// gives a tenant cluster's objects to Cluster API. `make engines` runs it.
package engines_test

import (
	"testing"

	"github.com/sluice-cd/sluice/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }
