package enginetest

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/sluice-cd/sluice/internal/testkit"
)

// program is one of an engine's processes.
type program struct {
	name, path string
	args, env  []string
	// namespace is the one that its kubeconfig names.
	namespace string
	// port is one that it opens when it has started.
	port int
}

var running struct {
	sync.Mutex
	processes map[string]*testkit.Process
}

// run starts the program as the cluster's administrator. Of the user's
// environment it gets only PATH, so it finds no credentials and no proxy.
func (p program) run(t testing.TB, cluster *testkit.Cluster) {
	t.Helper()
	home := scratch(t, cluster, p.name)
	env := []string{
		"-i", "GOGC=400", "HOME=" + home, "TMPDIR=" + home, "KUBECONFIG=" + p.kubeconfig(t, cluster),
		"PATH=" + filepath.Dir(p.path) + string(os.PathListSeparator) + os.Getenv("PATH"),
	}
	process, err := testkit.StartShared("env", slices.Concat(env, p.env, []string{p.path}, p.args)...)
	must(t, err)
	running.Lock()
	if running.processes == nil {
		running.processes = map[string]*testkit.Process{}
	}
	running.processes[p.name] = process
	running.Unlock()

	testkit.Eventually(t, func() error {
		if process.Exited() {
			t.Fatalf("%s has ended: %v\n%s", p.name, process.Wait(), process.Output())
		}
		connection, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", p.port))
		if err != nil {
			return fmt.Errorf("%s: %w\n%s", p.name, err, process.Output())
		}
		return connection.Close()
	})
}

// kubeconfig writes the program's kubeconfig, and returns its path.
func (p program) kubeconfig(t testing.TB, cluster *testkit.Cluster) string {
	t.Helper()
	config, err := clientcmd.LoadFromFile(cluster.Kubeconfig)
	must(t, err)
	config.Contexts[config.CurrentContext].Namespace = cmp.Or(p.namespace, "default")
	path := filepath.Join(scratch(t, cluster, p.name), "kubeconfig")
	must(t, clientcmd.WriteToFile(*config, path))
	return path
}

// scratch returns a folder that goes with the cluster's.
func scratch(t testing.TB, cluster *testkit.Cluster, name string) string {
	t.Helper()
	dir := filepath.Join(cluster.DataDir, "engines", name)
	must(t, os.MkdirAll(dir, 0o700))
	return dir
}

// Logs returns each program's last lines that hold a word. For a program that has
// ended, it returns the last lines of all.
func Logs(word string) string {
	const tail, width = 8, 500
	running.Lock()
	defer running.Unlock()
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(running.processes)) {
		process := running.processes[name]
		lines := strings.Split(process.Output(), "\n")
		if process.Exited() {
			name += ", which has ended"
		} else {
			lines = slices.DeleteFunc(lines, func(line string) bool { return !strings.Contains(line, word) })
		}
		if len(lines) > 0 {
			fmt.Fprintf(&text, "%s:\n", name)
		}
		for _, line := range lines[max(0, len(lines)-tail):] {
			fmt.Fprintf(&text, "  %.*s\n", width, line)
		}
	}
	return text.String()
}
