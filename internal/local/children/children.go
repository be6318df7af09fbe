// Package children runs the control planes of local tenant clusters. Each is a
// further process of this program, since Kubernetes keeps global state. A child
// ends with its parent, however that ends, and keeps its data until it is removed.
// All methods are safe for concurrent use, with one call at a time for a name.
package children

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// Supervisor owns the children.
type Supervisor struct {
	dir     string
	command []string

	mu sync.Mutex
	// running is nil once stopped.
	running map[types.NamespacedName]*child
}

// NewSupervisor returns a supervisor that keeps data below dir. It starts a child
// with the command, to which it adds --data-dir. The command must exit when its
// standard input ends.
func NewSupervisor(dir string, command ...string) *Supervisor {
	return &Supervisor{dir: dir, command: command, running: map[types.NamespacedName]*child{}}
}

// Ensure keeps a cluster's control plane running, and returns its kubeconfig, or
// nil while it starts. It calls changed whenever its answer may have changed.
func (s *Supervisor) Ensure(name types.NamespacedName, uid types.UID, changed func()) ([]byte, error) {
	// The UID keeps a new cluster from the data of an earlier one of its name.
	dir := filepath.Join(s.folder(name), string(uid))
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		if err := errors.Join(s.Remove(name), os.MkdirAll(dir, 0o700)); err != nil {
			return nil, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil {
		return nil, errors.New("sluice-local is stopping")
	}
	if s.running[name] == nil {
		s.running[name] = start(s.command, dir, changed)
	}
	return s.running[name].state()
}

// Remove stops a cluster's control plane, if it has one, and deletes its data.
func (s *Supervisor) Remove(name types.NamespacedName) error {
	s.mu.Lock()
	c := s.running[name]
	delete(s.running, name)
	s.mu.Unlock()
	if c != nil {
		c.stop()
	}
	return os.RemoveAll(s.folder(name))
}

// Stop ends every child, and waits for them.
func (s *Supervisor) Stop() {
	s.mu.Lock()
	running := s.running
	s.running = nil
	s.mu.Unlock()
	var stopping sync.WaitGroup
	for _, c := range running {
		stopping.Go(c.stop)
	}
	stopping.Wait()
}

// folder is unique to a name, since a namespace has no dot.
func (s *Supervisor) folder(name types.NamespacedName) string {
	return filepath.Join(s.dir, name.Namespace+"."+name.Name)
}
