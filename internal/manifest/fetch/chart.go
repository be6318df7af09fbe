package fetch

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"strings"
	"testing/fstest"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-cd/sluice/internal/manifest/render"
)

const (
	// root is the folder that holds what was downloaded, so that it cannot collide with valuesFile.
	root       = "chart"
	valuesFile = "values"

	maxUnpacked = 128 << 20
	maxFiles    = 50_000
)

// tree is the standard library's file system in memory.
type tree = fstest.MapFS

// Chart is a chart in memory.
type Chart struct {
	// Dir is the folder of [Chart.FS] that holds Chart.yaml.
	Dir   string
	files tree
}

// FromFS returns a chart that is at hand already, such as an embedded one.
func FromFS(fsys fs.FS) (*Chart, error) {
	files := tree{}
	err := fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(fsys, name)
		files[path.Join(root, name)] = &fstest.MapFile{Data: data}
		return err
	})
	return &Chart{Dir: root, files: files}, err
}

// FS returns the files, as [render.Helm] reads them.
func (c *Chart) FS() fs.FS { return c.files }

// Render is [render.Helm] with values in YAML or JSON. It sets how's folder and values files.
func (c *Chart) Render(how render.Chart, values []byte) ([]*unstructured.Unstructured, error) {
	files := maps.Clone(c.files)
	files[valuesFile] = &fstest.MapFile{Data: values}
	how.Dir, how.ValuesFiles = c.Dir, []string{valuesFile}
	return render.Helm(files, how)
}

// unpackChart reads what `helm package` writes.
func unpackChart(archive []byte) (tree, error) {
	plain, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, fmt.Errorf("it is not a chart archive: %w", err)
	}
	return unpack(plain)
}

// unpack reads a tar archive that has one top folder, which becomes root.
func unpack(archive io.Reader) (tree, error) {
	files, size := tree{}, int64(0)
	for entries, count := tar.NewReader(archive), 1; ; count++ {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		} else if err != nil {
			return nil, fmt.Errorf("reading the archive: %w", err)
		}
		if size += min(header.Size, maxUnpacked+1); size > maxUnpacked || count > maxFiles {
			return nil, fmt.Errorf("%w: it unpacks to over %d MiB or %d files", ErrTooLarge, maxUnpacked>>20, maxFiles)
		}
		file := &fstest.MapFile{}
		switch header.Typeflag {
		case tar.TypeSymlink:
			file.Mode, file.Data = fs.ModeSymlink, []byte(header.Linkname)
		case tar.TypeReg:
			if file.Data, err = io.ReadAll(entries); err != nil {
				return nil, fmt.Errorf("reading the archive: %w", err)
			}
		default:
			continue
		}
		_, name, _ := strings.Cut(strings.TrimPrefix(header.Name, "./"), "/")
		if name == "" {
			// macOS adds such files beside the top folder.
			continue
		}
		if !fs.ValidPath(name) {
			return nil, fmt.Errorf("the archive holds %.100q, which is outside its folder", header.Name)
		}
		files[path.Join(root, name)] = file
	}
}
