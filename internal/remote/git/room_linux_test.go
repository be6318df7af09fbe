package git

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice-cd/sluice/internal/testkit/locate"
)

// smallDisk returns a file system of 4 MiB. To mount it the test runs again, in namespaces
// of its own; in the first process it returns "" once that run has passed.
func smallDisk(t *testing.T) string {
	const variable = "SLUICE_TEST_DISK"
	if dir := os.Getenv(variable); dir != "" {
		if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=4m"); err != nil {
			t.Skipf("a tmpfs cannot be mounted: %v", err)
		}
		return dir
	}
	again := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), variable+"="+t.TempDir())
	again.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	switch output, err := again.CombinedOutput(); {
	case again.Process == nil:
		t.Skipf("a mount namespace cannot be made: %v", err)
	case err != nil:
		t.Fatalf("%v\n%s", err, output)
	case strings.Contains(string(output), "--- SKIP"):
		t.Skipf("%s", output)
	}
	return ""
}

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.Read(data) // It never fails.
	return string(data)
}

func TestFullDiskEvictsIdleCaches(t *testing.T) {
	locate.Heavy(t, "a mount namespace")
	disk := smallDisk(t)
	if disk == "" {
		return
	}
	for name, write := range map[string]func(*fixture){
		"a new cache": func(f *fixture) {
			f.repo = open(f.t, f.engine, f.remote.URL, files{"token": "another"})
			f.land(appendLine("log", "x"))
		},
		"a commit": func(f *fixture) { f.land(appendLine("log", "x")) },
		// The disk has room until git has filled it.
		"a fetch": func(f *fixture) {
			ok(f.t, os.Truncate(filepath.Join(f.engine.options.CacheDir, "filler"), 1<<20))
			large := noise(1500 << 10)
			f.remote.Commit(f.t, "Grow", files{"large": large})
			equal(f.t, "the file is read", read(f.t, f.head(), "large") == large, true)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, dir := newFixture(t), filepath.Join(disk, "cache")
			t.Cleanup(func() { ok(t, os.RemoveAll(dir)) })
			f.restart(dir)
			use := func(name string, size int) *Repo {
				r := open(t, f.engine, f.server.Repo(t, name, files{"large": noise(size)}).URL, nil)
				view, err := r.Head(t.Context(), "main", 0)
				ok(t, err)
				read(t, view, "large")
				eventually(t, "the cache is idle", func() bool { return r.untidy.Load() == 0 })
				return r
			}
			busy, oldest, recent := use("busy", 1), use("oldest", 2<<20), use("recent", 1)
			defer busy.use()()
			f.land(appendLine("log", "first"))
			if err := os.WriteFile(filepath.Join(dir, "filler"), make([]byte, 4<<20), 0o600); !noSpace(err) {
				t.Fatalf("filling the disk: %v", err)
			}

			write(f)
			equal(t, "the oldest idle cache is there", len(glob(t, oldest.dir, "HEAD")), 0)
			equal(t, "the cache in use is there", len(glob(t, busy.dir, "HEAD")), 1)
			equal(t, "the recent cache is there", len(glob(t, recent.dir, "HEAD")), 1)
		})
	}
}
