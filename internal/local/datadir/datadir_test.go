package datadir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantUnpublished(t *testing.T, d *Dir) {
	t.Helper()
	for _, name := range []string{KubeconfigFile, URLFile} {
		if _, err := os.Stat(d.Path(name)); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s is there (%v)", name, err)
		}
	}
}

func TestAFolderIsHeldFromOpenToClose(t *testing.T) {
	root := t.TempDir()
	must(t, os.Chmod(root, 0o755))
	must(t, os.WriteFile(filepath.Join(root, formatFile), []byte("1\n"), 0o644))
	must(t, os.WriteFile(filepath.Join(root, KubeconfigFile), []byte("stale"), 0o644))
	must(t, os.WriteFile(filepath.Join(root, URLFile), []byte("stale"), 0o644))
	d, err := Open(root)
	must(t, err)
	wantUnpublished(t, d)
	must(t, d.Publish([]byte("config"), "http://127.0.0.1:1"))

	if _, err := Open(root); !errors.Is(err, ErrInUse) {
		t.Errorf("a second Open gave %v", err)
	}
	for name, want := range map[string]string{KubeconfigFile: "config", URLFile: "http://127.0.0.1:1\n"} {
		if got, err := os.ReadFile(d.Path(name)); string(got) != want {
			t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
		}
	}
	for name, want := range map[string]fs.FileMode{".": 0o700, KubeconfigFile: 0o600} {
		info, err := os.Stat(d.Path(name))
		must(t, err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has mode %v, want %v", name, info.Mode().Perm(), want)
		}
	}

	must(t, d.Close())
	wantUnpublished(t, d)
	d, err = Open(root)
	must(t, err)
	must(t, d.Close())
}

func TestAUsersOwnKubeconfigIsSetAside(t *testing.T) {
	root := t.TempDir()
	must(t, os.WriteFile(filepath.Join(root, KubeconfigFile), []byte("production"), 0o600))
	d, err := Open(root)
	must(t, err)
	wantUnpublished(t, d)
	must(t, d.Close())
	if got, err := os.ReadFile(d.Path("kubeconfig.before-sluice")); string(got) != "production" {
		t.Errorf("the user's file holds %q (%v)", got, err)
	}
}

func TestAnUnknownFormatIsRefusedAndLeftAlone(t *testing.T) {
	for _, c := range []struct{ why, format, want string }{
		{"a newer program wrote it", "2\n", "use a newer sluice-local"},
		{"the file is someone else's", "yaml\n", "not a format version"},
	} {
		t.Run(c.why, func(t *testing.T) {
			root := t.TempDir()
			must(t, os.WriteFile(filepath.Join(root, formatFile), []byte(c.format), 0o600))
			must(t, os.WriteFile(filepath.Join(root, KubeconfigFile), nil, 0o600))
			if _, err := Open(root); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
			_, err := os.Stat(filepath.Join(root, KubeconfigFile))
			must(t, err)
		})
	}
}

func TestTheDefaultIsInTheUsersDataDirectory(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	for _, c := range []struct{ why, xdg, want string }{
		{"most people set nothing", "", ".local/share/sluice"},
		{"the variable wins", filepath.Join(home, "data"), "data/sluice"},
		{"a relative one is invalid", "data", ".local/share/sluice"},
	} {
		t.Setenv("XDG_DATA_HOME", c.xdg)
		d, err := Open("")
		must(t, err)
		if want := filepath.Join(home, c.want); d.Path() != want {
			t.Errorf("%s: got %s, want %s", c.why, d.Path(), want)
		}
		must(t, d.Close())
	}
}
