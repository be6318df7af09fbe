package bench_test

import (
	"flag"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"k8s.io/client-go/kubernetes"

	"github.com/sluice-cd/sluice/api/v1alpha1"
)

var fleetSizes = flag.String("pipelines", "100,1000", "the sizes, rising, at which BenchmarkSteady measures its fleet")

const (
	// So many of a fleet's Pipelines are released, and so many of those at a time.
	sampled, inFlight = 10, 5
	// quiet is the share of a core below which the programs count as idle.
	quiet = 0.1
)

// BenchmarkSteady measures a promotion in a fleet of Pipelines that have gates, health checks
// and a full history. Run it with -benchtime=1x; docs/performance.md reads the results.
func BenchmarkSteady(b *testing.B) {
	f := newFleet(b)
	var first spending
	for size := range strings.SplitSeq(*fleetSizes, ",") {
		count, err := strconv.Atoi(size)
		if err != nil || count < max(sampled, f.size) {
			b.Fatalf("-pipelines takes rising numbers from %d, not %q", sampled, size)
		}
		b.Run("pipelines="+size, func(b *testing.B) {
			spent := f.measure(b, count)
			if first.controller == 0 {
				first = spent
				return
			}
			b.ReportMetric(spent.controller/first.controller, "controller-x-first")
			b.ReportMetric(spent.server/first.server, "server-x-first")
		})
	}
}

// spending is CPU seconds, and requests by their verb and resource.
type spending struct {
	controller, server float64
	requests           map[string]float64
}

// measure grows the fleet, starts a controller, and releases some of the Pipelines.
func (f *fleet) measure(b *testing.B, size int) spending {
	f.b = b
	began := time.Now()
	f.grow(size)
	seeded := time.Now()
	// The chart's memory limit, or what the manual advises for more Pipelines. GOMEMLIMIT is for the API server.
	b.Setenv("SLUICE_MEMORY_LIMIT", strconv.Itoa(max(2<<30, size<<20)))
	b.Setenv("GOMEMLIMIT", "")
	f.startController()
	// Filling the git cache keeps workers busy, and takes little of the controller's own CPU.
	for f.rest(); f.controller.Metric(b, "controller_runtime_active_workers") > 0; {
		f.rest()
	}
	b.Logf("seeded in %.0f s; the programs were idle %.0f s later", seeded.Sub(began).Seconds(), time.Since(seeded).Seconds())

	pipelines := make([]v1alpha1.Pipeline, sampled)
	for i := range pipelines {
		pipelines[i] = f.pipeline(i * size / sampled)
	}
	round := func() {
		for some := range slices.Chunk(pipelines, inFlight) {
			f.rollingOut(func() { f.release(some) })
		}
	}
	// The first also creates the Deployments, and fills the controller's caches.
	round()
	f.rest()
	before := spending{requests: f.requests(), controller: cpu(b, f.controller.PID()), server: cpu(b, f.Cluster.PID())}
	began = time.Now()
	for range *rounds {
		round()
	}
	f.rest()
	spent := spending{controller: cpu(b, f.controller.PID()) - before.controller, server: cpu(b, f.Cluster.PID()) - before.server, requests: f.requests()}

	promotions := float64(*rounds * sampled * len(environments))
	var writes float64
	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(spent.requests)) {
		each := (spent.requests[kind] - before.requests[kind]) / promotions
		if each > 0 {
			kinds = append(kinds, fmt.Sprintf("%s %.2f", kind, each))
		}
		if verb, _, _ := strings.Cut(kind, " "); verb != "GET" && verb != "LIST" {
			writes += each
		}
	}
	b.Logf("%.0f promotions from %s to %s asked for, each: %s", promotions, began.Format(time.TimeOnly), time.Now().Format(time.TimeOnly), strings.Join(kinds, ", "))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(writes, "writes/promotion")
	b.ReportMetric(1000*spent.controller/promotions, "controller-ms/promotion")
	b.ReportMetric(1000*spent.server/promotions, "server-ms/promotion")
	b.ReportMetric(peakMB(b, f.controller), "controller-MB")
	f.stop()
	b.ReportMetric(f.storedMB(), "etcd-MB")
	return spent
}

// startController waits longer than tests do, since a large fleet takes minutes to read.
// The controller installs its own CRDs, so that an earlier release's can be measured.
func (f *fleet) startController() {
	f.controller = f.Cluster.StartController(f.b, f.b.TempDir())
	for limit := time.Now().Add(20 * time.Minute); ; time.Sleep(time.Second) {
		response, err := http.Get("http://" + f.controller.Address + "/readyz")
		if err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK {
			return
		}
		if f.controller.Exited() || time.Now().After(limit) {
			f.b.Fatalf("the controller is not ready: %v\n%s", err, f.controller.Output())
		}
	}
}

// rest waits until the controller and the API server have nothing left to do.
func (f *fleet) rest() {
	const span = 2 * time.Second
	used := func() float64 { return cpu(f.b, f.controller.PID()) + cpu(f.b, f.Cluster.PID()) }
	for {
		before := used()
		if time.Sleep(span); used()-before < quiet*span.Seconds() {
			return
		}
	}
}

var requestSeries = regexp.MustCompile(`(?m)^apiserver_request_total\{.*[{,]resource="(\w+)".*subresource="(\w*)",verb="(\w+)".*\} (\S+)$`)

// requests counts those of every client, but for watches and the API server's own Lease.
func (f *fleet) requests() map[string]float64 {
	page, err := kubernetes.NewForConfigOrDie(f.Cluster.Config).RESTClient().Get().AbsPath("/metrics").DoRaw(f.b.Context())
	must(f.b, err)
	requests := map[string]float64{}
	for _, series := range requestSeries.FindAllStringSubmatch(string(page), -1) {
		resource, verb := strings.TrimSuffix(series[1]+"/"+series[2], "/"), series[3]
		if count, _ := strconv.ParseFloat(series[4], 64); resource != "leases" && verb != "WATCH" {
			requests[verb+" "+resource] += count
		}
	}
	return requests
}

// cpu returns the seconds that a process has run, without its children.
func cpu(b *testing.B, pid int) float64 {
	process, err := procfs.NewProc(pid)
	must(b, err)
	stat, err := process.Stat()
	must(b, err)
	return stat.CPUTime()
}
